#!/bin/busybox sh
# shellcheck shell=dash
# The guest's first process: a process that has the runtime's file mapped hangs on a dead mount, with
# its mappings locked. Another process with that runtime starts meanwhile.
/bin/busybox --install -s /bin
mkdir -p /proc /sys /dev /tmp /source /mount
mount -t proc none /proc
mount -t sysfs none /sys
mount -t devtmpfs none /dev
insmod /fuse.ko
mkfifo /go /jobs
head -c 4194304 /dev/zero >/source/data

await() {
    until grep -qs "$1" "$2"; do sleep 0.2; done
}

/fuse_mirror /source /mount >/mirror &
mirror=$!
await ready /mirror
LD_PRELOAD=/shop/libcoreclr.so /locked_mappings /mount/data </go >/locked &
locked=$!
exec 4>/go
await ready /locked
/dotprof serve -e cpu,gc --listen 7117 2>&1 | tee /log &
await recording /log
ifconfig lo up

kill -USR1 "$mirror"
await "done" /mirror
echo >&4
while timeout -s KILL 3 cat /proc/"$locked"/maps >/dev/null; do sleep 0.2; done
echo "the process hangs"
/shop/Shop </jobs >/answers &
shop=$!
exec 3>/jobs
await ready /answers
await "GCs are missing.*hangs" /log
echo "forks work"

kill -USR2 "$mirror"
until wget -qO- 127.0.0.1:7117/metrics | grep "^dotprof_induced_gcs_total.*\"$shop\".* [1-9]"; do
    echo "Collect 1 0" >&3
    sleep 1
done
killall dotprof
await stopping /log
while pidof dotprof >/dev/null; do sleep 0.2; done
echo "dotprof has ended"
poweroff -f
