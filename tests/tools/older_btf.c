/* older_btf COMMAND...: runs it with the kernel's BTF as a build with libbpf 0.5 would see it. */
#include "kernel/older_btf.h"

#include <unistd.h>

int main(int count, char **arguments)
{
    if (count > 1 && older_btf_mount())
        execvp(arguments[1], arguments + 1);
    return 1;
}
