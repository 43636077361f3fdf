// Written by tools/coefficients.py. A polynomial's highest term comes first.

#if BITS == 32
#define HALF_PI ((pair){0x1.921fb6p+0f, -0x1.777a5cp-25f})
#define PI ((pair){0x1.921fb6p+1f, -0x1.777a5cp-24f})
#define ONE_OVER_PI ((pair){0x1.45f306p-2f, 0x1.b9391p-27f})
#define LN_2 ((pair){0x1.62e43p-1f, -0x1.05c61p-29f})
#define LOG2_E ((pair){0x1.715476p+0f, 0x1.4ae0cp-26f})
#define LOG2_10 ((pair){0x1.a934fp+1f, 0x1.2f346ep-24f})
#define LOG10_2 ((pair){0x1.344136p-2f, -0x1.ec10cp-27f})
#define LOG10_E ((pair){0x1.bcb7b2p-2f, -0x1.5b235ep-27f})
#define ONE_THIRD ((pair){0x1.555556p-2f, -0x1.555556p-27f})
#define STIRLING_CONSTANT ((pair){0x1.acfe3ap-2f, -0x1.e6d052p-27f})
#define HALF_PI_THIRD_PART -0x1.ee59dap-50f

static constant word TWO_OVER_PI_BITS[] = {
    0x00000000, 0xa2f9836e, 0x4e441529, 0xfc2757d1, 0xf534ddc0, 0xdb629599, 0x3c439041, 0xfe5163ab
};
// sin(x) = x + x^3 P(x^2)
static constant real SIN_TAIL[] = {
    -0x1.9a96f8p-13f, 0x1.110bc8p-7f, -0x1.555552p-3f
};
// sinh(x) = x + x^3 P(x^2)
static constant real SINH_TAIL[] = {
    0x1.cada2ep-26f, 0x1.71150cp-19f, 0x1.a01e84p-13f, 0x1.111108p-7f, 0x1.555556p-3f
};
// asin(x) = x + x^3 P(x^2)
static constant real ASIN_TAIL[] = {
    0x1.13fed4p-5f, 0x1.18f91ep-6f, 0x1.fd8da2p-6f, 0x1.6d5bbap-5f, 0x1.33343p-4f, 0x1.555554p-3f
};
// atan(x) = x + x^3 P(x^2)
static constant real ATAN_TAIL[] = {
    -0x1.38de56p-9f, 0x1.ba9f66p-7f, -0x1.25dc12p-5f, 0x1.0001c6p-4f, -0x1.6295f8p-4f,
    0x1.c3f168p-4f, -0x1.246cd2p-3f, 0x1.99983cp-3f, -0x1.555554p-2f
};
// atanh(x) = x + x^3 P(x^2)
static constant real ATANH_TAIL[] = {
    0x1.2ee6ecp-3f, 0x1.997c2cp-3f, 0x1.55555cp-2f
};
// atanh(x) = x + x^3 / 3 + x^5 P(x^2), with bits to spare for pow
static constant real ATANH_FINE_TAIL[] = {
    0x1.d8081cp-4f, 0x1.247a2ep-3f, 0x1.9999a4p-3f
};
// cos(x) = 1 - x^2 / 2 + x^4 P(x^2)
static constant real COS_TAIL[] = {
    0x1.9baff2p-16f, -0x1.6c1286p-10f, 0x1.555554p-5f
};
// exp(x) - 1 = x + x^2 P(x)
static constant real EXPM1_TAIL[] = {
    0x1.a12a34p-13f, 0x1.6d491p-10f, 0x1.1110ep-7f, 0x1.5554e4p-5f, 0x1.555556p-3f, 0x1p-1f
};
// 2^x = 1 + x P(x)
static constant real EXP2_TAIL[] = {
    0x1.44149ap-13f, 0x1.5f0a1cp-10f, 0x1.3b2a52p-7f, 0x1.c6af6ap-5f, 0x1.ebfbep-3f, 0x1.62e43p-1f
};
// erf(x) = x P(x^2)
static constant real ERF_FACTOR[] = {
    -0x1.623bfp-11f, 0x1.4f3d08p-8f, -0x1.b7aaap-6f, 0x1.ce2ae2p-4f, -0x1.81273ap-2f, 0x1.20dd74p+0f
};
// erf(x) = 1 - 2^P(x)
static constant real ERF_EXPONENT[] = {
    0x1.43a328p-12f, -0x1.2faa8cp-8f, 0x1.0e4184p-5f, -0x1.36d01ap-3f, -0x1.d5a6b8p-1f,
    -0x1.a0c4c6p+0f, -0x1.d19be8p-16f
};
// erfc(x) = exp(-x^2) P((x - 3) / (x + 3)) / (x + 3)
static constant real ERFC_FACTOR[] = {
    -0x1.b303b8p-12f, 0x1.747472p-9f, -0x1.4b8922p-10f, -0x1.b6c636p-6f, 0x1.e99e0ep-4f,
    -0x1.3dec3ep-2f, 0x1.2e325cp-1f, -0x1.c44c44p-1f, 0x1.12f21ep+0f
};
// lgamma(2 + x) = x P(x)
static constant real LGAMMA_FACTOR[] = {
    0x1.2741f2p-11f, -0x1.581492p-10f, 0x1.79beb8p-9f, -0x1.e2c40cp-8f, 0x1.5133fap-6f,
    -0x1.13e104p-4f, 0x1.4a34ccp-2f, 0x1.b0ee6p-2f
};
// lgamma(1/x) = (1/x - 1/2) (log(1/x) - 1) + STIRLING_CONSTANT + x P(x^2)
static constant real STIRLING_TAIL[] = {
    -0x1.6b0e2ep-9f, 0x1.555552p-4f
};
#endif

#if BITS == 64
#define HALF_PI ((pair){0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54})
#define PI ((pair){0x1.921fb54442d18p+1, 0x1.1a62633145c07p-53})
#define ONE_OVER_PI ((pair){0x1.45f306dc9c883p-2, -0x1.6b01ec5417056p-56})
#define LN_2 ((pair){0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56})
#define LOG2_E ((pair){0x1.71547652b82fep+0, 0x1.777d0ffda0d24p-56})
#define LOG2_10 ((pair){0x1.a934f0979a371p+1, 0x1.7f2495fb7fa6dp-53})
#define LOG10_2 ((pair){0x1.34413509f79ffp-2, -0x1.9dc1da994fd21p-59})
#define LOG10_E ((pair){0x1.bcb7b1526e50ep-2, 0x1.95355baaafad3p-57})
#define ONE_THIRD ((pair){0x1.5555555555555p-2, 0x1.5555555555555p-56})
#define STIRLING_CONSTANT ((pair){0x1.acfe390c97d69p-2, 0x1.3494bc9001442p-56})
#define HALF_PI_THIRD_PART -0x1.f1976b7ed8fbcp-110

static constant word TWO_OVER_PI_BITS[] = {
    0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041,
    0xfe5163abdebbc561, 0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e,
    0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b,
    0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab
};
// sin(x) = x + x^3 P(x^2)
static constant real SIN_TAIL[] = {
    0x1.5ded7634bacb2p-33, -0x1.ae5fb72fd005ap-26, 0x1.71de374494dfep-19, -0x1.a01a019e43442p-13,
    0x1.1111111110a9dp-7, -0x1.5555555555554p-3
};
// sinh(x) = x + x^3 P(x^2)
static constant real SINH_TAIL[] = {
    0x1.3c8f304ad4164p-57, 0x1.94c84002588cfp-49, 0x1.ae80d51c27f67p-41, 0x1.61245d7a2331ep-33,
    0x1.ae645689bb04cp-26, 0x1.71de3a555c421p-19, 0x1.a01a01a01a1aep-13, 0x1.111111111111p-7,
    0x1.5555555555555p-3
};
// asin(x) = x + x^3 P(x^2)
static constant real ASIN_TAIL[] = {
    0x1.d72b2bc8155f8p-6, -0x1.e6aaa8a0a04ccp-7, 0x1.1d189408314eep-6, 0x1.65a9c4dfcf8b2p-8,
    0x1.52420b04b37bep-7, 0x1.782651caa6547p-7, 0x1.c9cf07674736ap-7, 0x1.1c4d35cf95421p-6,
    0x1.6e8bb1c8209a2p-6, 0x1.f1c71c1db0623p-6, 0x1.6db6db6e31f13p-5, 0x1.3333333332ecap-4,
    0x1.5555555555556p-3
};
// atan(x) = x + x^3 P(x^2)
static constant real ATAN_TAIL[] = {
    0x1.2f07811f9f6e9p-16, -0x1.a359b96a4eee4p-13, 0x1.1325b2f8964bep-10, -0x1.ca3677db66678p-9,
    0x1.123baedb61abdp-7, -0x1.fd0e4de8fed9p-7, 0x1.843f4bca23369p-6, -0x1.00390504e9f2fp-5,
    0x1.3328700bb8169p-5, -0x1.5d02278205cc7p-5, 0x1.841dcf603a209p-5, -0x1.aebbb1647a168p-5,
    0x1.e1d0239d392a6p-5, -0x1.110fff599e4d2p-4, 0x1.3b1399d1dcdc7p-4, -0x1.745d15ee35819p-4,
    0x1.c71c71bb00a6cp-4, -0x1.24924924753ecp-3, 0x1.999999999962p-3, -0x1.5555555555555p-2
};
// atanh(x) = x + x^3 P(x^2)
static constant real ATANH_TAIL[] = {
    0x1.2b5a8aca255fdp-4, 0x1.39fe31c77715cp-4, 0x1.7462b61242bb4p-4, 0x1.c71c62e0922bcp-4,
    0x1.2492492df5266p-3, 0x1.99999999952bfp-3, 0x1.5555555555558p-2
};
// atanh(x) = x + x^3 / 3 + x^5 P(x^2), with bits to spare for pow
static constant real ATANH_FINE_TAIL[] = {
    0x1.e03154927f8a6p-5, 0x1.df7c8211b283cp-5, 0x1.1118c93749c38p-4, 0x1.3b1395cbdf152p-4,
    0x1.745d177aa4f0ep-4, 0x1.c71c71c6ea903p-4, 0x1.2492492492522p-3, 0x1.999999999999ap-3
};
// cos(x) = 1 - x^2 / 2 + x^4 P(x^2)
static constant real COS_TAIL[] = {
    -0x1.905ff8538dfd9p-37, 0x1.1eeb3ef5846aap-29, -0x1.27e4f9eed5802p-22, 0x1.a01a019f2e74fp-16,
    -0x1.6c16c16c168dcp-10, 0x1.5555555555555p-5
};
// exp(x) - 1 = x + x^2 P(x)
static constant real EXPM1_TAIL[] = {
    0x1.1f75a3caadff5p-29, 0x1.af5282aacdb2ep-26, 0x1.27e4da1e12fb1p-22, 0x1.71ddfff6573d6p-19,
    0x1.a01a01a74077ap-16, 0x1.a01a01ac9de9ep-13, 0x1.6c16c16c16214p-10, 0x1.111111110ff8bp-7,
    0x1.5555555555556p-5, 0x1.5555555555557p-3, 0x1p-1
};
// 2^x = 1 + x P(x)
static constant real EXP2_TAIL[] = {
    0x1.e9d50e594c8e7p-32, 0x1.e6077e86b0792p-28, 0x1.b524fa5dd26a3p-24, 0x1.62bfd3d797fd1p-20,
    0x1.ffcbfc673a9fdp-17, 0x1.43091309a4687p-13, 0x1.5d87fe78a522p-10, 0x1.3b2ab6fba1d12p-7,
    0x1.c6b08d704a0c2p-5, 0x1.ebfbdff82c599p-3, 0x1.62e42fefa39efp-1
};
// erf(x) = x P(x^2)
static constant real ERF_FACTOR[] = {
    0x1.8a312cb07e6ccp-27, -0x1.564f71bbc0d35p-23, 0x1.b90ecd4aeec12p-20, -0x1.f4c5debf1228ap-17,
    0x1.f9a2afa3a8f86p-14, -0x1.c02db1220cfe6p-11, 0x1.565bcd03657cp-8, -0x1.b82ce31257412p-6,
    0x1.ce2f21a0424c3p-4, -0x1.812746b0379ep-2, 0x1.20dd750429b6dp+0
};
// erf(x) = 1 - 2^P(x)
static constant real ERF_EXPONENT[] = {
    -0x1.0d1ac0b8df96ap-36, 0x1.4a015e0bc3e16p-31, -0x1.782fcf1d3a274p-27, 0x1.082464cfc3103p-23,
    -0x1.fd5c0df137e31p-21, 0x1.6222908e9479p-18, -0x1.671d0abd1968ap-16, 0x1.fe486689989cfp-15,
    -0x1.99fc3c12ddaa1p-14, -0x1.057de59c16f4bp-14, 0x1.dd116e0789f03p-11, -0x1.4ab6391b0b08ep-9,
    0x1.83a7eface317cp-12, 0x1.c36df31f7f092p-6, -0x1.2f9d9721346c1p-3, -0x1.d63fa2b6faa12p-1,
    -0x1.a0be70d3ccc8p+0, -0x1.a2c7dda498d8bp-24
};
// erfc(x) = exp(-x^2) P((x - 3) / (x + 3)) / (x + 3)
static constant real ERFC_FACTOR[] = {
    0x1.7bdaf7d0e4765p-24, -0x1.85530471aaa63p-23, -0x1.0012f58499679p-21, 0x1.07a16ee224938p-20,
    0x1.794a47b8b112dp-19, -0x1.3eddfeeffeeb3p-18, -0x1.2560aaad9ee06p-16, 0x1.fe0bc435aa179p-16,
    0x1.c328cb85ad12cp-14, -0x1.223935a182bc5p-12, -0x1.1f78ef0236b8cp-11, 0x1.8dae3b172194ap-9,
    -0x1.3dd3e69a67a7cp-10, -0x1.b78993d8b2fc8p-6, 0x1.e995f11b072eep-4, -0x1.3deb21415cdcfp-2,
    0x1.2e326945de32p-1, -0x1.c44c471baa386p-1, 0x1.12f21ddd9f5e1p+0
};
// lgamma(2 + x) = x P(x)
static constant real LGAMMA_FACTOR[] = {
    0x1.2703c6effc4ebp-22, -0x1.37fd97eeee99dp-21, 0x1.f038cb2f6a913p-21, -0x1.08fccc794a9c7p-19,
    0x1.2620de1c78d97p-18, -0x1.3d4ce65b1d70bp-17, 0x1.5808af19fa483p-16, -0x1.78d8f868f383fp-15,
    0x1.a127cd91ac95bp-14, -0x1.d3fd6a9087d23p-13, 0x1.0b36af5972ed1p-11, -0x1.38ac5bfce42c1p-10,
    0x1.7add6eadfcc7bp-9, -0x1.e404fc21d8fe7p-8, 0x1.51322ac7d8333p-6, -0x1.13e001a557555p-4,
    0x1.4a34cc4a60fa6p-2, 0x1.b0ee6072093cep-2
};
// lgamma(1/x) = (1/x - 1/2) (log(1/x) - 1) + STIRLING_CONSTANT + x P(x^2)
static constant real STIRLING_TAIL[] = {
    -0x1.c84007120f1dbp-10, 0x1.b84da6b7b609ep-11, -0x1.38122c1da5be1p-11, 0x1.a01a00d4c8353p-11,
    -0x1.6c16c16c0ba33p-9, 0x1.5555555555555p-4
};
#endif
