"""What the end-to-end tests and the benchmarks run on: the built program, a MinIO and a Kubernetes cluster."""
