#!/bin/busybox sh
# shellcheck shell=dash
# The guest's first process: holds dotprof in each way, and has its target throw and exit meanwhile.
/bin/busybox --install -s /bin
mkdir -p /proc /sys /dev /tmp /v1 /v2
mount -t proc none /proc
mount -t sysfs none /sys
mount -t devtmpfs none /dev
mount -t cgroup -o freezer none /v1
mount -t cgroup2 none /v2
mkdir /v1/held /v2/held
mkfifo /jobs

await() {
    until grep -qs "$1" "$2"; do sleep 0.2; done
}

for hold in signal v1 v2; do
    rm -f /answers /log
    /shop/Shop </jobs >/answers &
    target=$!
    exec 3>/jobs
    await ready /answers
    sh -c 'echo $$ >/v1/held/cgroup.procs; echo $$ >/v2/held/cgroup.procs; exec "$@"' sh \
        /dotprof -p "$target" -e exceptions --max-overhead none -o /out.pb.gz 2>/log 3>&- &
    profiler=$!
    await recording /log
    until [ "$(grep -l EventPipe /proc/"$target"/task/*/comm | wc -l)" = 2 ]; do sleep 0.2; done
    case $hold in
    signal) kill -STOP "$profiler" ;;
    v1) echo FROZEN >/v1/held/freezer.state ;;
    v2) echo 1 >/v2/held/cgroup.freeze ;;
    esac
    echo "Throw 5000 0" >&3
    exec 3>&-
    wait "$target"
    echo "$hold: the target ended with $?"
    kill -CONT "$profiler"
    echo THAWED >/v1/held/freezer.state
    echo 0 >/v2/held/cgroup.freeze
    wait "$profiler"
    echo "$hold: dotprof ended with $?"
done
poweroff -f
