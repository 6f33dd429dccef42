#!/bin/busybox sh
# shellcheck shell=dash
# The guest's first process: a CPU goes and comes back during a capture.
/bin/busybox --install -s /bin
mkdir -p /proc /sys /dev /tmp
mount -t proc none /proc
mount -t sysfs none /sys
mount -t devtmpfs none /dev

/dotprof -F 199 --symbol-wait 2m -o /host.pb.gz 2>/log &
profiler=$!
until grep -q dotprof: /log; do sleep 0.2; done
taskset 2 /spin chain 2 &
sleep 1
echo 0 >/sys/devices/system/cpu/cpu1/online
wait $!
/spin sort 1
echo 1 >/sys/devices/system/cpu/cpu1/online
sleep 3
taskset 2 /spin signal 1
kill -INT "$profiler"
wait "$profiler"
cat /log
echo "<host>$(base64 /host.pb.gz)</host>"
poweroff -f
