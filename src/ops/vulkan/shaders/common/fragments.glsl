// Cooperative matrices, of the shape that the device multiplies: [kM, kK] by [kK, kN].
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_KHR_cooperative_matrix : require

layout(constant_id = 13) const int kM = 16;
layout(constant_id = 14) const int kN = 16;
layout(constant_id = 15) const int kK = 16;

#define LeftFragment coopmat<float16_t, gl_ScopeSubgroup, kM, kK, gl_MatrixUseA>
#define RightFragment coopmat<float16_t, gl_ScopeSubgroup, kK, kN, gl_MatrixUseB>
#define SumFragment coopmat<float, gl_ScopeSubgroup, kM, kN, gl_MatrixUseAccumulator>

const int kByRows = gl_CooperativeMatrixLayoutRowMajor, kByColumns = gl_CooperativeMatrixLayoutColumnMajor;
