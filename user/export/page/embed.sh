#!/usr/bin/env bash
# Prints PAGE with its STYLE and SCRIPTs inside it, and their hashes in its security policy.
#   embed.sh PAGE STYLE SCRIPT...
set -euo pipefail

hash() {
    printf %s "$1" | sha256sum | cut -c 1-64 | tr a-f A-F | basenc --base16 -d | base64
}

style=$(<"$2")
# The modules become one, so they need not import each other.
script=$(sed -e '/^import .*;$/d' -e '/^import /,/;$/d' "${@:3}")
while IFS= read -r line; do
    case $line in
    *'<link rel="stylesheet"'*) printf '<style>%s</style>\n' "$style" ;;
    *'<script type="module"'*) printf '<script type="module">%s</script>\n' "$script" ;;
    *@STYLE_HASH@*)
        line=${line/@STYLE_HASH@/$(hash "$style")}
        printf '%s\n' "${line/@SCRIPT_HASH@/$(hash "$script")}"
        ;;
    *) printf '%s\n' "$line" ;;
    esac
done <"$1"
