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

ticks() {
    for pid; do cat /proc/"$pid"/stat; done | awk '{ sum += $14 + $15 } END { print sum }'
}

# Until these processes together use less than half of a core, or for half a minute.
await_rest() {
    for _ in $(seq 30); do
        before=$(ticks "$@")
        sleep 1
        [ $(($(ticks "$@") - before)) -ge 50 ] || break
    done
}

mkfifo /jobs
/shop/Shop </jobs >/answers &
shop=$!
exec 3>/jobs
await ready /answers

/dotprof -F 199 -e all --max-overhead none --symbol-wait 2m -o /host.pb.gz 2>/log &
profiler=$!
await dotprof: /log
# Of each program: its verified instructions, and its calls as the kernel has laid them out.
if [ -e /bpftool ]; then
    grep -l verified_insns /proc/"$profiler"/fdinfo/* | while read -r info; do
        id=$(awk '/^prog_id/ { print $2 }' "$info")
        echo "<program>$(/bpftool prog show id "$id" | head -n 1; grep verified_insns "$info"
            /bpftool prog dump xlated id "$id" | grep -o '^ *[0-9]*: (85) call pc[-+][0-9]*')</program>"
    done
fi
# Under emulation, a runtime can take many seconds to open its sessions.
await_rest "$shop" "$profiler"
for job in chain sort signal clock kernel; do
    /spin "$job" 2
done
# A loop device's work is done by kernel threads, in a module.
insmod /loop.ko
truncate -s 200M /disk
losetup /dev/loop0 /disk
timeout 3 sh -c 'while dd if=/dev/loop0 of=/dev/null iflag=direct bs=4k 2>/dev/null; do :; done'
printf '%s\n' "Collect 12 0" "Allocate 3" "AllocateLarge 2" "Throw 4 0" "WaitForLock Monitor 1 900" "Embrace Monitor Lock 0" "Burn 3" "BurnAwaited 2" ShowShapes IsServerGc >&3
await False /answers
sleep 2
kill -INT "$profiler"
wait "$profiler"
cat /log

/dotprof --comm Shop -e live,native --max-overhead none --symbol-wait 2m -o /memory.pb.gz 2>/memory.log &
profiler=$!
await dotprof: /memory.log
printf '%s\n' "LeakAmongGarbage 10 1" "LeakLarge 6 2" "LeakNative 20 0 4000" Compact IsServerGc >&3
until [ "$(grep -c False /answers)" = 2 ]; do sleep 0.2; done
kill -INT "$profiler"
wait "$profiler"
/dotprof heap --comm Shop --top 1

/dotprof threads --comm Shop --symbol-wait 2m -o /threads.pb.gz

echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
mkdir /sys/fs/cgroup/service
echo 20000 >/sys/fs/cgroup/service/cpu.max
/spin sort 100 &
echo $! >/sys/fs/cgroup/service/cgroup.procs
/spin chain 100 &
/dotprof --cgroup /service -e cpu,offcpu -d 2 --symbol-wait 2m -o /cgroup.pb.gz
killall spin
echo "<stat>$(cat /sys/fs/cgroup/service/cpu.stat)</stat>"

# As on a kernel that has no kprobes.
mount -t tmpfs none /sys/bus/event_source/devices
/dotprof -e offcpu -o /late.pb.gz -- sh -c 'sleep 1; true'

for name in host memory threads cgroup late; do
    echo "<$name>$(base64 /$name.pb.gz)</$name>"
done
poweroff -f
