#!/bin/busybox sh
# shellcheck shell=dash
# The guest's first process: captures the whole machine, with cgroup v2 only.
/bin/busybox --install -s /bin
mkdir -p /proc /sys /dev /tmp
mount -t proc none /proc
mount -t sysfs none /sys
mount -t devtmpfs none /dev
mount -t cgroup2 none /sys/fs/cgroup

await() {
    until grep -q "$1" "$2"; do sleep 0.2; done
}

mkfifo /jobs
/dotnet/dotnet /shop/Shop.dll </jobs >/answers &
exec 3>/jobs
await ready /answers

/dotprof -F 199 -o /host.pb.gz 2>/log &
profiler=$!
await dotprof: /log
/spin chain 2
/spin kernel 1
echo "Collect 12 0" >&3
echo "Allocate 3" >&3
await "done .* .* " /answers
sleep 3
kill -INT "$profiler"
wait "$profiler"
cat /log

mkdir /sys/fs/cgroup/service
/spin sort 100 &
echo $! >/sys/fs/cgroup/service/cgroup.procs
/spin chain 100 &
/dotprof --cgroup /service -d 2 -o /cgroup.pb.gz

tar c -C / host.pb.gz cgroup.pb.gz | base64 >/dev/ttyS1
poweroff -f
