#!/bin/busybox sh
# shellcheck shell=dash
# The guest's first process: what a capture of one program takes on a machine with many CPUs.
/bin/busybox --install -s /bin
mkdir -p /proc /sys /dev /tmp
mount -t proc none /proc
mount -t sysfs none /sys
mount -t devtmpfs none /dev

rings() {
    echo "<$1>$(grep perf_event "/proc/$profiler/maps")</$1>"
}

/dotprof --comm spin --symbol-wait 2m -o /spin.pb.gz 2>/log &
profiler=$!
until grep -q dotprof: /log; do sleep 0.2; done
rings before
echo "<maps>$(/bpftool -j map)</maps>"
kill -STOP "$profiler"
taskset 1 sh -c 'seq 150 | xargs -n 1 /spin none'  2>/dev/null
kill -CONT "$profiler"
# The next report on that CPU tells of the loss.
for _ in $(seq 60); do
    taskset 1 sleep 1
    grep -A 1 perf_event "/proc/$profiler/smaps" | grep -q 'Size: *132 kB' && break
done
taskset 1 /spin sort 1000 &
spin=$!
# So many emulated CPUs leave each little time, and dotprof has 150 processes to catch up on.
for _ in $(seq 60); do
    /bpftool map lookup name unwind_processe key $((spin % 256)) $((spin / 256)) 0 0 >/dev/null &&
        echo "dotprof has found it" && break
    sleep 1
done
sleep 15
kill "$spin"
rings after
kill -INT "$profiler"
wait "$profiler"
cat /log
echo "<spin>$(base64 /spin.pb.gz)</spin>"
poweroff -f
