/* Preprocessing fails unless the compiler is supported. configure and ./dev both use this test. */
#if defined(__clang__) ? __clang_major__ < 22 : __GNUC__ < 16
#error pmcapi needs GCC 16 or Clang 22
#endif
