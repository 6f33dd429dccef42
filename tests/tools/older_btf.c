/* older_btf COMMAND...: runs it with the kernel's BTF as a build with libbpf 0.5 would see it. */
#include "kernel/kernel_btf.h"

#include <unistd.h>

int main(int count, char **arguments)
{
    if (count > 1 && kernel_btf_mount_older())
        execvp(arguments[1], arguments + 1);
    return 1;
}
