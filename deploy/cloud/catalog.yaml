# What `mlt cluster` knows about each cloud, as of September 2026. `--catalog FILE` is merged over it, key by key.
# Patterns are the shell's. A group that names only a GPU gets the first machine that fits.
eks:
  versions: {oldest: "1.32", standardSupport: "1.35", default: "1.35", newest: "1.36"}
  system: {instanceType: m6i.large, min: 2, max: 3, diskSize: 100Gi}
  gpuTypes: ["[gp][0-9]*", "gr[0-9]*"] # these have GPUs, also when they are not listed below
  gpus:
    T4: {accelerator: nvidia-t4}
    A10G: {accelerator: nvidia-a10g}
    L4: {accelerator: nvidia-l4}
    L40S: {accelerator: nvidia-l40s}
    RTX-PRO-6000: {accelerator: nvidia-rtx-pro-6000}
    A100: {accelerator: nvidia-a100}
    A100-80GB: {accelerator: nvidia-a100-80gb}
    H100: {accelerator: nvidia-h100}
    H200: {accelerator: nvidia-h200}
    B200: {accelerator: nvidia-b200}
    B300: {accelerator: nvidia-b300}
  machines:
    g4dn.xlarge: {vcpus: 4, gpu: T4, gpuCount: 1, nvmeGb: 125}
    g4dn.2xlarge: {vcpus: 8, gpu: T4, gpuCount: 1, nvmeGb: 225}
    g4dn.4xlarge: {vcpus: 16, gpu: T4, gpuCount: 1, nvmeGb: 225}
    g4dn.8xlarge: {vcpus: 32, gpu: T4, gpuCount: 1, nvmeGb: 900, efa: 1}
    g4dn.12xlarge: {vcpus: 48, gpu: T4, gpuCount: 4, nvmeGb: 900, efa: 1}
    g4dn.16xlarge: {vcpus: 64, gpu: T4, gpuCount: 1, nvmeGb: 900, efa: 1}
    g4dn.metal: {vcpus: 96, gpu: T4, gpuCount: 8, nvmeGb: 1800, efa: 1}
    g5.xlarge: {vcpus: 4, gpu: A10G, gpuCount: 1, nvmeGb: 250}
    g5.2xlarge: {vcpus: 8, gpu: A10G, gpuCount: 1, nvmeGb: 450}
    g5.4xlarge: {vcpus: 16, gpu: A10G, gpuCount: 1, nvmeGb: 600}
    g5.8xlarge: {vcpus: 32, gpu: A10G, gpuCount: 1, nvmeGb: 900, efa: 1}
    g5.12xlarge: {vcpus: 48, gpu: A10G, gpuCount: 4, nvmeGb: 3800, efa: 1}
    g5.16xlarge: {vcpus: 64, gpu: A10G, gpuCount: 1, nvmeGb: 1900, efa: 1}
    g5.24xlarge: {vcpus: 96, gpu: A10G, gpuCount: 4, nvmeGb: 3800, efa: 1}
    g5.48xlarge: {vcpus: 192, gpu: A10G, gpuCount: 8, nvmeGb: 7600, efa: 1}
    g6.xlarge: {vcpus: 4, gpu: L4, gpuCount: 1, nvmeGb: 250}
    g6.2xlarge: {vcpus: 8, gpu: L4, gpuCount: 1, nvmeGb: 450}
    g6.4xlarge: {vcpus: 16, gpu: L4, gpuCount: 1, nvmeGb: 600}
    g6.8xlarge: {vcpus: 32, gpu: L4, gpuCount: 1, nvmeGb: 900, efa: 1}
    g6.12xlarge: {vcpus: 48, gpu: L4, gpuCount: 4, nvmeGb: 3760, efa: 1}
    g6.16xlarge: {vcpus: 64, gpu: L4, gpuCount: 1, nvmeGb: 1880, efa: 1}
    g6.24xlarge: {vcpus: 96, gpu: L4, gpuCount: 4, nvmeGb: 3760, efa: 1}
    g6.48xlarge: {vcpus: 192, gpu: L4, gpuCount: 8, nvmeGb: 7520, efa: 1}
    gr6.4xlarge: {vcpus: 16, gpu: L4, gpuCount: 1, nvmeGb: 600}
    gr6.8xlarge: {vcpus: 32, gpu: L4, gpuCount: 1, nvmeGb: 900, efa: 1}
    g6e.xlarge: {vcpus: 4, gpu: L40S, gpuCount: 1, nvmeGb: 250}
    g6e.2xlarge: {vcpus: 8, gpu: L40S, gpuCount: 1, nvmeGb: 450}
    g6e.4xlarge: {vcpus: 16, gpu: L40S, gpuCount: 1, nvmeGb: 600}
    g6e.8xlarge: {vcpus: 32, gpu: L40S, gpuCount: 1, nvmeGb: 900, efa: 1}
    g6e.12xlarge: {vcpus: 48, gpu: L40S, gpuCount: 4, nvmeGb: 3800, efa: 1}
    g6e.16xlarge: {vcpus: 64, gpu: L40S, gpuCount: 1, nvmeGb: 1900, efa: 1}
    g6e.24xlarge: {vcpus: 96, gpu: L40S, gpuCount: 4, nvmeGb: 3800, efa: 2}
    g6e.48xlarge: {vcpus: 192, gpu: L40S, gpuCount: 8, nvmeGb: 7600, efa: 4}
    g7e.2xlarge: {vcpus: 8, gpu: RTX-PRO-6000, gpuCount: 1, nvmeGb: 1900}
    g7e.4xlarge: {vcpus: 16, gpu: RTX-PRO-6000, gpuCount: 1, nvmeGb: 1900}
    g7e.8xlarge: {vcpus: 32, gpu: RTX-PRO-6000, gpuCount: 1, nvmeGb: 1900, efa: 1}
    g7e.12xlarge: {vcpus: 48, gpu: RTX-PRO-6000, gpuCount: 2, nvmeGb: 3800, efa: 1}
    g7e.24xlarge: {vcpus: 96, gpu: RTX-PRO-6000, gpuCount: 4, nvmeGb: 7600, efa: 2}
    g7e.48xlarge: {vcpus: 192, gpu: RTX-PRO-6000, gpuCount: 8, nvmeGb: 15200, efa: 4}
    p4d.24xlarge: {vcpus: 96, gpu: A100, gpuCount: 8, nvmeGb: 8000, efa: 4}
    p4de.24xlarge: {vcpus: 96, gpu: A100-80GB, gpuCount: 8, nvmeGb: 8000, efa: 4}
    p5.4xlarge: {vcpus: 16, gpu: H100, gpuCount: 1, nvmeGb: 3800, efa: 1}
    p5.48xlarge: {vcpus: 192, gpu: H100, gpuCount: 8, nvmeGb: 30400, efa: 32}
    p5en.48xlarge: {vcpus: 192, gpu: H200, gpuCount: 8, nvmeGb: 30400, efa: 16}
    p5e.48xlarge: {vcpus: 192, gpu: H200, gpuCount: 8, nvmeGb: 30400, efa: 32}
    p6-b200.48xlarge: {vcpus: 192, gpu: B200, gpuCount: 8, nvmeGb: 30400, efa: 8}
    p6-b300.48xlarge: {vcpus: 192, gpu: B300, gpuCount: 8, nvmeGb: 30400, efa: 16, firstEfaCard: 1}
  # Unless they are listed above.
  refused:
    kepler: {types: [p2.*, g2.*], reason: "EKS's images have no driver for its GPU", instead: g4dn.xlarge}
    retired: {types: [g3.*, g3s.*, p3.*, p3dn.*], reason: AWS is retiring it, instead: g6.xlarge}
    other-makers: {types: [g4ad.*, "dl[0-9]*", "inf[0-9]*", "trn[0-9]*"], reason: "its accelerator is not NVIDIA's", instead: g6.xlarge}
    own-image: {types: [g7.*, g6f.*, gr6f.*], reason: it needs a node image of your own, instead: g6e.xlarge}
    arm-gpu: {types: [g5g.*, p6e-gb*], reason: it is an Arm machine and the node images are for x86, instead: g5.xlarge}
    arm: {types: [a1.*, "[cimrtx]*[0-9]g*.*", "hpc[0-9]g.*"], reason: it is an Arm machine and the node images are for x86, instead: m6i.large}
  quotaPage: Service Quotas, under Amazon EC2
  quotas:
    g: {types: [g*], unit: vCPUs, onDemand: Running On-Demand G and VT instances (L-DB2E81BA), spot: All G and VT Spot Instance Requests (L-3819A6DF)}
    p: {types: [p*], unit: vCPUs, onDemand: Running On-Demand P instances (L-417A185B), spot: All P Spot Instance Requests (L-7212CCBC)}
    standard: {types: ["[acdhimrtz][0-9m]*"], unit: vCPUs, onDemand: Running On-Demand Standard instances (L-1216C47A), spot: All Standard Spot Instance Requests (L-34B43A08)}

gke:
  versions: {oldest: "1.32", newest: "1.36"} # the default is the release channel's
  system: {instanceType: e2-standard-4, min: 1, max: 3, diskSize: 100Gi}
  gpuTypes: ["[ag][0-9]*"]
  gpus:
    T4:
      accelerator: nvidia-tesla-t4
      attachesTo: [n1-*]
      counts:
        "1": {instanceType: n1-standard-8, mostVcpus: 48}
        "2": {instanceType: n1-standard-16, mostVcpus: 48}
        "4": {instanceType: n1-standard-32, mostVcpus: 96}
    L4: {accelerator: nvidia-l4}
    A100: {accelerator: nvidia-tesla-a100}
    A100-80GB: {accelerator: nvidia-a100-80gb}
    H100: {accelerator: nvidia-h100-80gb}
    H100-MEGA: {accelerator: nvidia-h100-mega-80gb}
    H200: {accelerator: nvidia-h200-141gb}
    B200: {accelerator: nvidia-b200}
  # `ssds` is what `localNvme` attaches. With `ssdsBuiltIn` the machine always has them.
  machines:
    n1-standard-4: {vcpus: 4, ssds: 1}
    n1-standard-8: {vcpus: 8, ssds: 1}
    n1-standard-16: {vcpus: 16, ssds: 2}
    n1-standard-32: {vcpus: 32, ssds: 4}
    n2-standard-8: {vcpus: 8, ssds: 1}
    n2-standard-16: {vcpus: 16, ssds: 2}
    n2-standard-32: {vcpus: 32, ssds: 4}
    g2-standard-4: {vcpus: 4, gpu: L4, gpuCount: 1, ssds: 1}
    g2-standard-8: {vcpus: 8, gpu: L4, gpuCount: 1, ssds: 1}
    g2-standard-12: {vcpus: 12, gpu: L4, gpuCount: 1, ssds: 1}
    g2-standard-16: {vcpus: 16, gpu: L4, gpuCount: 1, ssds: 1}
    g2-standard-24: {vcpus: 24, gpu: L4, gpuCount: 2, ssds: 2}
    g2-standard-32: {vcpus: 32, gpu: L4, gpuCount: 1, ssds: 1}
    g2-standard-48: {vcpus: 48, gpu: L4, gpuCount: 4, ssds: 4}
    g2-standard-96: {vcpus: 96, gpu: L4, gpuCount: 8, ssds: 8}
    a2-highgpu-1g: {vcpus: 12, gpu: A100, gpuCount: 1, ssds: 1}
    a2-highgpu-2g: {vcpus: 24, gpu: A100, gpuCount: 2, ssds: 2}
    a2-highgpu-4g: {vcpus: 48, gpu: A100, gpuCount: 4, ssds: 4}
    a2-highgpu-8g: {vcpus: 96, gpu: A100, gpuCount: 8, ssds: 8}
    a2-megagpu-16g: {vcpus: 96, gpu: A100, gpuCount: 16, ssds: 8}
    a2-ultragpu-1g: {vcpus: 12, gpu: A100-80GB, gpuCount: 1, ssds: 1, ssdsBuiltIn: true}
    a2-ultragpu-2g: {vcpus: 24, gpu: A100-80GB, gpuCount: 2, ssds: 2, ssdsBuiltIn: true}
    a2-ultragpu-4g: {vcpus: 48, gpu: A100-80GB, gpuCount: 4, ssds: 4, ssdsBuiltIn: true}
    a2-ultragpu-8g: {vcpus: 96, gpu: A100-80GB, gpuCount: 8, ssds: 8, ssdsBuiltIn: true}
    a3-highgpu-1g: {vcpus: 26, gpu: H100, gpuCount: 1, ssds: 2, ssdsBuiltIn: true, mostlySpot: true}
    a3-highgpu-2g: {vcpus: 52, gpu: H100, gpuCount: 2, ssds: 4, ssdsBuiltIn: true, mostlySpot: true}
    a3-highgpu-4g: {vcpus: 104, gpu: H100, gpuCount: 4, ssds: 8, ssdsBuiltIn: true, mostlySpot: true}
    a3-highgpu-8g: {vcpus: 208, gpu: H100, gpuCount: 8, ssds: 16, ssdsBuiltIn: true}
    a3-megagpu-8g: {vcpus: 208, gpu: H100-MEGA, gpuCount: 8, ssds: 16, ssdsBuiltIn: true}
    a3-ultragpu-8g: {vcpus: 224, gpu: H200, gpuCount: 8, ssds: 32, ssdsBuiltIn: true, mostlySpot: true}
    a4-highgpu-8g: {vcpus: 224, gpu: B200, gpuCount: 8, ssds: 32, ssdsBuiltIn: true, mostlySpot: true}
  refused:
    arm-gpu: {types: [a4x-*], reason: "it is an Arm machine and mlt's clusters are x86", instead: a4-highgpu-8g}
    arm: {types: [t2a-*, c4a-*, n4a-*], reason: "it is an Arm machine and mlt's clusters are x86", instead: e2-standard-4}
  quotaPage: IAM & Admin, Quotas, under Compute Engine API
  quotas:
    t4: {types: [n1-*], unit: GPUs, onDemand: NVIDIA_T4_GPUS, spot: PREEMPTIBLE_NVIDIA_T4_GPUS}
    l4: {types: [g2-*], unit: GPUs, onDemand: NVIDIA_L4_GPUS, spot: PREEMPTIBLE_NVIDIA_L4_GPUS}
    a100: {types: [a2-highgpu-*, a2-megagpu-*], unit: GPUs, onDemand: NVIDIA_A100_GPUS, spot: PREEMPTIBLE_NVIDIA_A100_GPUS}
    a100-80gb: {types: [a2-ultragpu-*], unit: GPUs, onDemand: NVIDIA_A100_80GB_GPUS, spot: PREEMPTIBLE_NVIDIA_A100_80GB_GPUS}
    h100: {types: [a3-highgpu-*], unit: GPUs, onDemand: GPUS_PER_GPU_FAMILY (NVIDIA_H100), spot: PREEMPTIBLE_NVIDIA_H100_GPUS}
    h100-mega: {types: [a3-megagpu-*], unit: GPUs, onDemand: GPUS_PER_GPU_FAMILY (NVIDIA_H100_MEGA), spot: PREEMPTIBLE_NVIDIA_H100_MEGA_GPUS}
    h200: {types: [a3-ultragpu-*], unit: GPUs, onDemand: GPUS_PER_GPU_FAMILY (NVIDIA_H200), spot: PREEMPTIBLE_NVIDIA_H200_GPUS}
    b200: {types: [a4-*], unit: GPUs, onDemand: GPUS_PER_GPU_FAMILY (NVIDIA_B200), spot: PREEMPTIBLE_NVIDIA_B200_GPUS}
    all-gpus: {types: ["*"], unit: GPUs, onDemand: GPUS_ALL_REGIONS}
    cpus: {types: [e2-*, n1-*], unit: vCPUs, onDemand: CPUS}
    n2: {types: [n2-*], unit: vCPUs, onDemand: N2_CPUS}
    n2d: {types: [n2d-*], unit: vCPUs, onDemand: N2D_CPUS}
