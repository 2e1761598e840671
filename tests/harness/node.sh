#!/bin/bash
# node.sh CLUSTER NAME NUMBER: process 1 of a test node. It starts in new namespaces, in the node's own cgroups.
set -euo pipefail
cluster=$1 name=$2 number=$3
home=$cluster/$name

hostname "$name"
until ip link show uplink >/dev/null 2>&1; do sleep 0.02; done
ip link set lo up
ip address add "10.88.0.$((10 + number))/24" dev uplink
ip link set uplink up
ip route add default via 10.88.0.1
echo 1 >/proc/sys/net/ipv4/ip_forward

# Mounted anew, cgroups show the node's own as their root.
if [ -f /sys/fs/cgroup/cgroup.controllers ]; then
  umount --lazy /sys/fs/cgroup
  mount -t cgroup2 none /sys/fs/cgroup
  # On v2 a cgroup holds either processes or controlled children.
  mkdir -p /sys/fs/cgroup/system
  mapfile -t members </sys/fs/cgroup/cgroup.procs
  for pid in 0 "${members[@]}"; do echo "$pid" >/sys/fs/cgroup/system/cgroup.procs || true; done 2>/dev/null
  sed 's/\b\w/+&/g' /sys/fs/cgroup/cgroup.controllers >/sys/fs/cgroup/cgroup.subtree_control
else
  umount --lazy /sys/fs/cgroup
  mount -t tmpfs none /sys/fs/cgroup
  while IFS=: read -r _ controllers _; do
    [ -n "$controllers" ] || continue
    mkdir "/sys/fs/cgroup/${controllers#name=}"
    [[ $controllers == name=* ]] && options=none,$controllers || options=$controllers
    mount -t cgroup -o "$options" none "/sys/fs/cgroup/${controllers#name=}"
  done </proc/self/cgroup
fi

mount -t tmpfs none /run
for folder in /var/lib/kubelet /var/log; do
  mkdir -p "$folder" "$home/$folder"
  mount --bind "$home/$folder" "$folder"
done
# The one folder that differs from node to node, for local volumes.
mkdir -p "$cluster/disk" "$home/disk"
mount --bind "$home/disk" "$cluster/disk"

# The kubelet would set these for the whole machine, so it gets files that already say what it wants.
while read -r setting value; do
  echo "$value" >"/run/${setting//\//.}"
  [ ! -e "/proc/sys/$setting" ] || mount --bind "/run/${setting//\//.}" "/proc/sys/$setting"
done <<END
kernel/keys/root_maxbytes 25000000
kernel/keys/root_maxkeys 1000000
kernel/panic 10
kernel/panic_on_oops 1
vm/overcommit_memory 1
vm/panic_on_oom 0
END
mkdir -p /var/lib/cni
mount -t tmpfs none /var/lib/cni
mount --make-rshared /

containerd --config "$home/containerd.toml" &
until ctr version >/dev/null 2>&1; do sleep 0.05; done
for image in "$cluster"/images/*.tar; do ctr --namespace k8s.io images import "$image"; done
kube-proxy --kubeconfig "$cluster/kubeconfig" --conntrack-max-per-core 0 --oom-score-adj 0 --cluster-cidr 10.89.0.0/16 &
kubelet --config "$home/kubelet.json" --kubeconfig "$cluster/kubeconfig" --node-ip "10.88.0.$((10 + number))" &
wait
