/* The findings and the text that the page shows: of the whole, and of each process. */
#pragma once

#include "export/formats.h"

/* Adds `reports`, as a member of an object. page/profile.js describes it. */
void page_reports_add(const struct export_request *request, const struct measures *measures,
                      struct buffer *out);
