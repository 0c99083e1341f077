// The register tiles for float64.
#include "kernels/gemm_tiles.h"

typedef double Real;
#include "kernels/gemm_tiles_simd.h"

const GemmTiles SIMD_NAME(gemm_tiles_float64) = {sizeof(Real), LANES, TILE_VECTORS, multiply, dot};
