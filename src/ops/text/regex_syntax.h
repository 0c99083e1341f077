// TensorFlow's patterns are RE2's, and Tenon matches with PCRE2.
#pragma once

#include "base/text.h"

// Rewrites a pattern where the two read it differently, and refuses what only PCRE2 would take,
// such as backreferences and lookaround. PCRE2 is left to find the other mistakes.
Status regex_translate(Arena *arena, Text pattern, Text *translated);
