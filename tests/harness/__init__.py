"""What the end-to-end tests and the benchmarks run on: the built program, S3 servers and a Kubernetes cluster."""
