#!/bin/busybox sh
# shellcheck shell=dash
# The guest's first process: captures a program that runs on musl.
/bin/busybox --install -s /bin
mkdir -p /proc /sys /dev /tmp
mount -t proc none /proc
mount -t sysfs none /sys
mount -t devtmpfs none /dev

/libc_user &
program=$!
sleep 1
/dotprof -p "$program" -F 499 -e cpu,offcpu -d 8 --symbol-wait 2m -o /musl.pb.gz
kill "$program"

echo "<musl>$(base64 /musl.pb.gz)</musl>"
poweroff -f
