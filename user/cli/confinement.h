/* What a capture may do once it is set up. docs/reference/security.md gives the reasons. */
#pragma once

#include "capture/options.h"

/* Beyond what the capture itself takes. */
struct needs {
    bool writes_files;
    bool lacks_bpf;
    bool listens, listens_on_low_port;
    bool pushes;
};

/* Before any process is looked at, and before any thread starts. Says why it fails. */
bool confine(const struct capture_options *options, struct needs needs);
