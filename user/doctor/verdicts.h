/* Writes an examination, for people or as JSON. */
#pragma once

#include "doctor/examination.h"

void verdicts_add_text(struct buffer *out, const struct examination *examination);
void verdicts_add_json(struct buffer *out, const struct examination *examination);
