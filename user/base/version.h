#pragma once

#define DOTPROF_VERSION "0.1.0"
