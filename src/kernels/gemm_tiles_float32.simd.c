// The register tiles for float32.
#include "kernels/gemm_tiles.h"

typedef float Real;
#include "kernels/gemm_tiles_simd.h"

const GemmTiles SIMD_NAME(gemm_tiles_float32) = {sizeof(Real), LANES, TILE_VECTORS, multiply, dot};
