// The error function for AVX-512, which can look up a polynomial for each lane in registers.
#pragma once

#include "kernels/look_up_simd.h"

// Piece i is a quartic in the distance from i / 8, and the last is one from there on.
// tools/fit_elementary_functions.py derives the coefficients.
static ALWAYS_INLINE Floats erf_of_magnitude(Floats x) {
  static const float terms[5][2 * FLOAT_LANES] = {
      {0.00000000e+00F, 1.40316203e-01F, 2.76326388e-01F, 4.04116899e-01F, 5.20499885e-01F,
       6.23240888e-01F, 7.11155653e-01F, 7.84075081e-01F, 8.42700779e-01F, 8.88388216e-01F,
       9.22900140e-01F, 9.48170066e-01F, 9.66105163e-01F, 9.78443742e-01F, 9.86671686e-01F,
       9.91990030e-01F, 9.95322287e-01F, 9.97345984e-01F, 9.98537302e-01F, 9.99217033e-01F,
       9.99593019e-01F, 9.99794602e-01F, 9.99899387e-01F, 9.99952137e-01F, 9.99977887e-01F,
       9.99990106e-01F, 9.99995708e-01F, 9.99998212e-01F, 9.99999285e-01F, 9.99999702e-01F,
       9.99999881e-01F, 1.00000000e+00F},
      {1.12837911e+00F, 1.11088479e+00F, 1.06001377e+00F, 9.80352581e-01F, 8.78782570e-01F,
       7.63499677e-01F, 6.42931342e-01F, 5.24745345e-01F, 4.15107816e-01F, 3.18274260e-01F,
       2.36521348e-01F, 1.70359924e-01F, 1.18930362e-01F, 8.04722682e-02F, 5.27749658e-02F,
       3.35457735e-02F, 2.06669234e-02F, 1.23407608e-02F, 7.14226812e-03F, 4.00643796e-03F,
       2.17825500e-03F, 1.14785496e-03F, 5.86264068e-04F, 2.90220109e-04F, 1.39248194e-04F,
       6.47559282e-05F, 2.91875240e-05F, 1.27509575e-05F, 5.39903385e-06F, 2.21573077e-06F,
       8.81344192e-07F, 0.00000000e+00F},
      {6.86728526e-06F,  -1.38860464e-01F, -2.65003175e-01F, -3.67631882e-01F, -4.39390868e-01F,
       -4.77186859e-01F, -4.82198060e-01F, -4.59151834e-01F, -4.15107548e-01F, -3.58058333e-01F,
       -2.95651585e-01F, -2.34244883e-01F, -1.78395599e-01F, -1.30767539e-01F, -9.23563167e-02F,
       -6.28984645e-02F, -4.13339734e-02F, -2.62242276e-02F, -1.60701927e-02F, -9.51535814e-03F,
       -5.44568663e-03F, -3.01315286e-03F, -1.61224825e-03F, -8.34396516e-04F, -4.17752803e-04F,
       -2.02366995e-04F, -9.48620655e-05F, -4.30358668e-05F, -1.88973245e-05F, -8.03237072e-06F,
       -3.30520493e-06F, 0.00000000e+00F},
      {-3.76676023e-01F, -3.58215153e-01F, -3.08780223e-01F, -2.34654263e-01F, -1.46427900e-01F,
       -5.58054186e-02F, 2.65291892e-02F,  9.25957710e-02F,  1.38031647e-01F,  1.62153095e-01F,
       1.67305484e-01F,  1.57788232e-01F,  1.38679326e-01F,  1.14830069e-01F,  9.01895091e-02F,
       6.74969628e-02F,  4.82868105e-02F,  3.30983810e-02F,  2.17765793e-02F,  1.37713440e-02F,
       8.37997068e-03F,  4.91103483e-03F,  2.77385768e-03F,  1.51091209e-03F,  7.94072053e-04F,
       4.02842328e-04F,  1.97345333e-04F,  9.33846750e-05F,  4.26976330e-05F,  1.88676986e-05F,
       8.05964464e-06F,  0.00000000e+00F},
      {1.40822139e-02F,  6.85744584e-02F,  1.26743615e-01F,  1.66290089e-01F,  1.82786763e-01F,
       1.76217780e-01F,  1.50529578e-01F,  1.12335764e-01F,  6.92114830e-02F,  2.80641727e-02F,
       -6.03474397e-03F, -3.03708725e-02F, -4.44856808e-02F, -4.96344157e-02F, -4.80496734e-02F,
       -4.22357880e-02F, -3.44422422e-02F, -2.63714641e-02F, -1.91003755e-02F, -1.31514445e-02F,
       -8.63876566e-03F, -5.42745786e-03F, -3.26782698e-03F, -1.88844383e-03F, -1.04872603e-03F,
       -5.60227258e-04F, -2.88115698e-04F, -1.42747391e-04F, -6.81742968e-05F, -3.14007884e-05F,
       -1.39545255e-05F, 0.00000000e+00F},
  };
  // Floats of this size are an eighth apart, so the sum has the piece in its lowest bits.
  Floats piece = floats_at_most(x, floats_splat(31 / 8.0F)) + 0x1p20F;
  Floats distance = _mm512_reduce_ps(x, (3 << 4) | _MM_FROUND_TO_NEAREST_INT);
  Floats sum = {0};
  UNROLLED
  for (int power = 4; power >= 0; power--) {
    Floats term = floats_look_up(terms[power], (__m512i)piece);
    sum = power == 4 ? term : sum * distance + term;
  }
  return sum;
}

// For doubles, piece i starts at 3 i / 8. Its centre is chosen so that the value there needs no
// rounding. In the first piece, x stands for that value, and the slope is less by one.
static const double erf_centres[2 * DOUBLE_LANES] = {0x0.0p+0,
                                                     0x1.2000000000024p-1,
                                                     0x1.e0000000000c2p-1,
                                                     0x1.500000000001fp+0,
                                                     0x1.b000000000060p+0,
                                                     0x1.08000000000adp+1,
                                                     0x1.3800000000054p+1,
                                                     0x1.67ffffffffefcp+1,
                                                     0x1.98000000006c6p+1,
                                                     0x1.c800000007174p+1,
                                                     0x1.f7ffffff7837ap+1,
                                                     0x1.1400000464f74p+2,
                                                     0x1.2c000042b0464p+2,
                                                     0x1.43ffeb4557319p+2,
                                                     0x1.5bfd334eef0f7p+2,
                                                     0x1.73856d153f081p+2};
static const double erf_values[2 * DOUBLE_LANES] = {0x0.0p+0,
                                                    0x1.25b8a88b6dd9dp-1,
                                                    0x1.a1551a16aaf0ap-1,
                                                    0x1.df85ea8db189ap-1,
                                                    0x1.f74a6d9a38390p-1,
                                                    0x1.fe307f2b503dbp-1,
                                                    0x1.ffb5bdf67fe70p-1,
                                                    0x1.fff6dee89352ep-1,
                                                    0x1.ffff2436a21dcp-1,
                                                    0x1.fffff039f9e8fp-1,
                                                    0x1.ffffff233ee1dp-1,
                                                    0x1.fffffff6d1e56p-1,
                                                    0x1.ffffffffb5be5p-1,
                                                    0x1.fffffffffe380p-1,
                                                    0x1.fffffffffff7bp-1,
                                                    0x1.ffffffffffffep-1};
static const double erf_terms[][2 * DOUBLE_LANES] = {
    {0x1.06eba8214db68p-3, 0x1.a5074e21575ffp-1, 0x1.dfca26f5bbe33p-2, 0x1.9cb5bd549b08ep-3,
     0x1.0bf97e95f2911p-4, 0x1.06ae13b0d2c9cp-6, 0x1.84ba3004a4bf4p-9, 0x1.b23a5a23e5572p-12,
     0x1.6e2367dc20411p-15, 0x1.d21397ea21a66p-19, 0x1.bfd75568d905ap-23, 0x1.44d26d24b5e74p-27,
     0x1.63ac5dbc58d6fp-32, 0x1.25fdb22391a1cp-37, 0x1.6f819b8edf80bp-43, 0x1.78e18c6a8bd28p-49},
    {0x1.5e721d7554f0bp-49, -0x1.d9a837e5824f9p-2, -0x1.c1cd848660308p-2, -0x1.0ed7443f85bf5p-2,
     -0x1.c435059d095adp-4, -0x1.0ee3844e596b6p-5, -0x1.d9c2ea85a8d17p-8, -0x1.315107613d320p-10,
     -0x1.23c436c36a005p-13, -0x1.9f19734c8c7f0p-17, -0x1.b8d7f812bf07cp-21, -0x1.5e32ddb126d16p-25,
     -0x1.a0cdfe3557cabp-30, -0x1.7414fda6b6797p-35, -0x1.f3902a98f29f6p-41,
     -0x1.1179a6211b16bp-46},
    {-0x1.812746b039369p-2, -0x1.9c41d1d5fad88p-4, 0x1.e4c9975da0bbcp-4, 0x1.5066cda84bb97p-3,
     0x1.a3687c1eaf07bp-4, 0x1.48b127f8ed365p-5, 0x1.60898536e0cb4p-7, 0x1.0c243329aa6fap-9,
     0x1.26bf008674f06p-12, 0x1.d982bd412d059p-16, 0x1.17f93e59d0268p-19, 0x1.e9e05a2a7a6eap-24,
     0x1.3e3802437d8dbp-28, 0x1.33d1ae38b8dfcp-33, 0x1.bd0ef9a7a6588p-39, 0x1.04a9898bcc6c6p-44},
    {0x1.74e2149f23fe4p-36, 0x1.75bebc1b18798p-3, 0x1.747e31bf49da8p-4, -0x1.419fa10b71a9ep-6,
     -0x1.9647a30b17ca7p-5, -0x1.f155b4e7d6e9dp-6, -0x1.5eb1c899efef8p-7, -0x1.46301162650dep-9,
     -0x1.a51fb50b10265p-12, -0x1.8320fc47a34f3p-15, -0x1.013b045f460d9p-18, -0x1.f2f6f96ffb886p-23,
     -0x1.638bb8656975fp-27, -0x1.761467b85ef81p-32, -0x1.241568979a872p-37,
     -0x1.6ee47c2d64282p-43},
    {0x1.ce2f2174185fdp-4, -0x1.6410ad932a23ep-7, -0x1.1d1f00109e828p-4, -0x1.3f41761d5b5a2p-5,
     0x1.6981061e052c5p-9, 0x1.aa2c0753d5914p-7, 0x1.d854f73e7384cp-8, 0x1.1e84d1022f528p-9,
     0x1.c0825378f8716p-12, 0x1.e0a1cb1c69ba0p-15, 0x1.6b245d88384a5p-18, 0x1.899dca0096870p-22,
     0x1.3575302e8fafcp-26, 0x1.63ab3d4763d22p-31, 0x1.2cf0f6e866315p-36, 0x1.9669f4d2c09e0p-42},
    {0x1.8d830e1c36d26p-27, -0x1.7df88909d9f98p-5, -0x1.476541b748071p-9, 0x1.6d1d724e177cdp-6,
     0x1.7e8755dedf1d3p-7, -0x1.bbf7e2a406638p-11, -0x1.897719abeb262p-9, -0x1.6b418722fa70ap-10,
     -0x1.6c3dbfdf5659dp-12, -0x1.d384223c738f5p-15, -0x1.9807756258725p-18, -0x1.f34b7db72fc06p-22,
     -0x1.b41f23ed15035p-26, -0x1.13281a939289cp-30, -0x1.fa7e85954e0ebp-36,
     -0x1.70bf3879e7dd8p-41},
    {-0x1.b82d7223533a8p-6, 0x1.4a548165ba030p-7, 0x1.1a817c5a29979p-6, 0x1.e377f59e1c0f3p-11,
     -0x1.9be7320183543p-8, -0x1.5478d78590830p-9, 0x1.88cdc8c754a18p-12, 0x1.36edde5757b7bp-11,
     0x1.c1dd14348ffc0p-13, 0x1.696daf6588464p-15, 0x1.7492049d12434p-18, 0x1.04be028529521p-21,
     0x1.fe693d6274cbep-26, 0x1.63a70e9b6c93ep-30, 0x1.659950c2b8765p-35, 0x1.199b6d89b803fp-40},
    {0x1.12bf2785be3a1p-20, 0x1.18f36cd61ddafp-7, -0x1.cb8ab473e2712p-9, -0x1.4cc91a6090048p-8,
     0x1.3a953e001565dp-13, 0x1.8eae10f03154bp-10, 0x1.b325a77eb7aebp-12, -0x1.f78727cd44e48p-14,
     -0x1.94c36ccd78984p-14, -0x1.bb6e237f2739ap-16, -0x1.175066e37c30cp-18, -0x1.c73be8beeb2cfp-22,
     -0x1.f8af7294ee531p-26, -0x1.872a0ed080ff5p-30, -0x1.afd68d1ca417ap-35,
     -0x1.7130048ce6a85p-40},
    {0x1.560225c6909d2p-8, -0x1.8d66109972b3ep-9, -0x1.57b72e9e27dfbp-9, 0x1.553ee81405fdcp-10,
     0x1.319f7deab92c0p-10, -0x1.929460cebfce8p-13, -0x1.38154ecb027bcp-12, -0x1.51ecf8b65e0f6p-15,
     0x1.bf0ab624499a2p-16, 0x1.a4fcae32921c6p-17, 0x1.57e94362f9718p-19, 0x1.4edda7ddb6144p-22,
     0x1.aa77415f7ceb0p-26, 0x1.72e6dec698022p-30, 0x1.c43f55a0e4c38p-35, 0x1.a5712a83a1420p-40},
    {0x1.3da13aaaac35bp-16, -0x1.36262d75969fdp-10, 0x1.243ffc8c0db80p-10, 0x1.26298dcf187e6p-11,
     -0x1.b883748332717p-12, -0x1.90fe8c2c88401p-13, 0x1.2b1b17a5efb43p-14, 0x1.7126cc44c96b8p-15,
     0x1.6caa5bc05fbabp-23, -0x1.1c9b3b946e012p-18, -0x1.570d98478a34ep-20, -0x1.9fbfb1f805408p-23,
     -0x1.35ff12ca93575p-26, -0x1.31cdb35b1228cp-30, -0x1.9e9381b467879p-35,
     -0x1.a70c6acfceadbp-40},
    {-0x1.d767c38bc2adcp-11, 0x1.43863bf2d7291p-11, 0x1.f55e541247d6ap-13, -0x1.6bb895e3c485cp-12,
     -0x1.0390795c6651ep-14, 0x1.b0750bd6bd6c8p-14, 0x1.1ee465b9988e3p-16, -0x1.0aeaee337447ap-16,
     -0x1.2b3b1c9dc959fp-18, 0x1.7471a4855e814p-21, 0x1.0a14b8eb8d4f8p-21, 0x1.b0d65c9bfaae6p-24,
     0x1.84ef809b8c9aap-27, 0x1.b9c3bb928d9f7p-31, 0x1.501651e0490f5p-35, 0x1.7b1ef5bd5038ep-40},
    {0x1.0acfb60f6d677p-14, 0x1.f9520a05b961fp-14, -0x1.aa05f51e47b2dp-13, -0x1.51755b3bd0a8dp-17,
     0x1.504b3220a55e4p-14, -0x1.90221e0ede5b3p-18, -0x1.2823317c15f27p-16, 0x1.736575761ddecp-21,
     0x1.3950e49fec632p-19, 0x1.01e0b7573d512p-22, -0x1.17aac411138d6p-23, -0x1.754f25d8fe980p-25,
     -0x1.ac590bd444ff7p-28, -0x1.20e5f2eb7ebbcp-31, -0x1.f8488c429cfe7p-36,
     -0x1.3d476a4985c01p-40},
    {0x1.3c4430e662019p-14, -0x1.9312d198cfbe7p-14, -0x1.20370150ebb1ap-18, 0x1.a537f4f0e3896p-15,
     -0x1.90f5f6ab74cbbp-17, -0x1.a1c8cc8a52480p-17, 0x1.16c32d12874dcp-18, 0x1.0092b282c370cp-19,
     -0x1.116c15d3bdaf9p-21, -0x1.e46d591fcb2eap-23, 0x1.3489494c069b9p-27, 0x1.ee4b8d9f9c737p-27,
     0x1.873d7739bca3cp-29, 0x1.3f0f6055302dfp-32, 0x1.3fcdb3f548f15p-36, 0x1.a7c4b1e709f9cp-41},
};

static ALWAYS_INLINE Doubles doubles_erf(Doubles x) {
  Doubles size = _mm512_min_pd(_mm512_set1_pd(5.99), _mm512_abs_pd(x));
  __m512i piece = _mm512_cvttpd_epi64(size * (8 / 3.0));
  Doubles distance = size - doubles_look_up(erf_centres, piece);
  int degree = (int)COUNT_OF(erf_terms) - 1;
  Doubles slope = doubles_look_up(erf_terms[degree], piece);
  UNROLLED
  for (int power = degree - 1; power >= 0; power--) {
    slope = slope * distance + doubles_look_up(erf_terms[power], piece);
  }
  Doubles value = _mm512_mask_blend_pd(_mm512_test_epi64_mask(piece, piece), size,
                                       doubles_look_up(erf_values, piece));
  return (Doubles)((Int64s)_mm512_fmadd_pd(slope, distance, value) | ((Int64s)x & INT64_MIN));
}
