#!/bin/bash
# Runs each line of the second serial port, which is a script in base64. Answers with the status,
# and the output in base64.
exec <>/dev/ttyS1 >&0
stty raw -echo
echo ready
while read -r script; do
    bash -ec "$(base64 -d <<<"$script")" </dev/null >/run/answer 2>&1
    echo "$? $(base64 -w 0 /run/answer)"
done
