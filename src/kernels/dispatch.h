// Choosing among the copies of a table of kernels, one for each instruction set (see simd.h).
#pragma once

#include "base/cpu.h"

#if defined(__x86_64__)

#define SIMD_DECLARE(Table, table) extern const Table table##_baseline, table##_avx2, table##_avx512

#define SIMD_SELECT(table)                                                                         \
  (cpu_instruction_set() == INSTRUCTION_SET_AVX512 ? &table##_avx512                               \
   : cpu_instruction_set() == INSTRUCTION_SET_AVX2 ? &table##_avx2                                 \
                                                   : &table##_baseline)

#else

#define SIMD_DECLARE(Table, table) extern const Table table##_baseline
#define SIMD_SELECT(table) (&table##_baseline)

#endif
