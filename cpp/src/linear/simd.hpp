// One vector register of doubles, as wide as the compiler's target allows, on Eigen's packets.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cstdint>
#include <cstring>

#include "beamstep/data.hpp"

namespace beamstep::detail {

namespace packets = Eigen::internal;
using RawPacket = packets::packet_traits<double>::type;
constexpr int lanes = packets::packet_traits<double>::size;
constexpr int registers = lanes == 8 || EIGEN_ARCH_ARM64 ? 32 : 16;

struct Packet {
  RawPacket raw;

  Packet() = default;
  Packet(double value) : raw(packets::pset1<RawPacket>(value)) {}
  static Packet of(RawPacket raw) {
    Packet packet;
    packet.raw = raw;
    return packet;
  }
};

/// The lanes where a comparison holds.
struct Mask {
  RawPacket raw;
};

#define BEAMSTEP_INLINE EIGEN_ALWAYS_INLINE
/// An array of sums stays in registers only if every loop over it is unrolled.
#ifdef __GNUC__
#define BEAMSTEP_UNROLL _Pragma("GCC unroll 16")
#else
#define BEAMSTEP_UNROLL
#endif

BEAMSTEP_INLINE Packet load(const double* from) {
  return Packet::of(packets::ploadu<RawPacket>(from));
}
BEAMSTEP_INLINE void store(double* to, Packet a) { packets::pstoreu(to, a.raw); }

BEAMSTEP_INLINE Packet operator+(Packet a, Packet b) {
  return Packet::of(packets::padd(a.raw, b.raw));
}
BEAMSTEP_INLINE Packet operator-(Packet a, Packet b) {
  return Packet::of(packets::psub(a.raw, b.raw));
}
BEAMSTEP_INLINE Packet operator*(Packet a, Packet b) {
  return Packet::of(packets::pmul(a.raw, b.raw));
}
BEAMSTEP_INLINE Packet operator/(Packet a, Packet b) {
  return Packet::of(packets::pdiv(a.raw, b.raw));
}
BEAMSTEP_INLINE Packet operator-(Packet a) { return Packet::of(packets::pnegate(a.raw)); }
/// a b + c
BEAMSTEP_INLINE Packet multiply_add(Packet a, Packet b, Packet c) {
  return Packet::of(packets::pmadd(a.raw, b.raw, c.raw));
}
BEAMSTEP_INLINE Packet min(Packet a, Packet b) { return Packet::of(packets::pmin(a.raw, b.raw)); }
BEAMSTEP_INLINE Packet max(Packet a, Packet b) { return Packet::of(packets::pmax(a.raw, b.raw)); }
BEAMSTEP_INLINE Packet abs(Packet a) { return Packet::of(packets::pabs(a.raw)); }
BEAMSTEP_INLINE Packet sqrt(Packet a) { return Packet::of(packets::psqrt(a.raw)); }
BEAMSTEP_INLINE Packet log(Packet a) { return Packet::of(packets::plog(a.raw)); }

/// A polynomial, highest power first. Its even and odd halves do not wait for each other.
template <int Size>
BEAMSTEP_INLINE Packet polynomial(Packet x, const double (&coefficients)[Size]) {
  const Packet square = x * x;
  Packet halves[2] = {coefficients[0], coefficients[1]};
  for (int k = 2; k < Size; ++k)
    halves[k % 2] = multiply_add(halves[k % 2], square, coefficients[k]);
  return multiply_add(halves[Size % 2], x, halves[1 - Size % 2]);
}

/// exp(a) for a in [-700, 700], to an ulp or two. Without Eigen's division and special cases it is
/// twice as fast. a = k log 2 + r, and the coefficients are the Chebyshev fit of (e^r - 1 - r) /
/// r^2.
BEAMSTEP_INLINE Packet bounded_exp(Packet a) {
  constexpr double coefficients[] = {2.510038549551032e-08,  2.7620088445409746e-07,
                                     2.7557268459997064e-06, 2.4801521295954376e-05,
                                     0.00019841269863053618, 0.0013888888917213717,
                                     0.008333333333330062,   0.04166666666662413,
                                     0.16666666666666669,    0.5000000000000001};
  // Adding this leaves k + 1023, the exponent field of 2^k, in the lowest bits.
  constexpr double rounder = 0x1.8p52 + 1023;
  const Packet rounded = multiply_add(a, 1.4426950408889634, rounder);
  const Packet k = rounded - rounder;
  const Packet r =
      multiply_add(k, -1.9082149292705877e-10, multiply_add(k, -0.6931471803691238, a));
  std::uint64_t bits[lanes];
  std::memcpy(bits, &rounded.raw, sizeof bits);
  for (std::uint64_t& lane : bits) lane <<= 52U;
  Packet power = 0.0;
  std::memcpy(&power.raw, bits, sizeof bits);
  return multiply_add(multiply_add(polynomial(r, coefficients), r * r, r), power, power);
}

/// Within this no product of exponentials is subnormal or overflows.
constexpr double exp_limit = 300;
BEAMSTEP_INLINE Packet clamped_exp(Packet a) {
  return bounded_exp(min(max(a, -exp_limit), exp_limit));
}

BEAMSTEP_INLINE Mask operator<(Packet a, Packet b) { return {packets::pcmp_lt(a.raw, b.raw)}; }
BEAMSTEP_INLINE Mask operator>(Packet a, Packet b) { return b < a; }
BEAMSTEP_INLINE Mask operator>=(Packet a, Packet b) { return {packets::pcmp_le(b.raw, a.raw)}; }
BEAMSTEP_INLINE Mask operator&(Mask a, Mask b) { return {packets::pand(a.raw, b.raw)}; }
BEAMSTEP_INLINE Mask operator|(Mask a, Mask b) { return {packets::por(a.raw, b.raw)}; }
BEAMSTEP_INLINE Packet select(Mask where, Packet yes, Packet no) {
  return Packet::of(packets::pselect(where.raw, yes.raw, no.raw));
}

BEAMSTEP_INLINE bool any(Mask where) {
  return packets::predux_max(select(where, 1.0, 0.0).raw) > 0;
}
BEAMSTEP_INLINE double sum(Packet a) { return packets::predux(a.raw); }
/// The sums of four packets, for the price of about one: they share their shuffles.
BEAMSTEP_INLINE Eigen::Array4d sums_of(Packet a, Packet b, Packet c, Packet d) {
  Eigen::Array4d sums;
#if defined(EIGEN_VECTORIZE_AVX512)
  const auto pairs = [](RawPacket x, RawPacket y) {
    return _mm512_add_pd(_mm512_unpacklo_pd(x, y), _mm512_unpackhi_pd(x, y));
  };
  const auto quarters = [](RawPacket x, RawPacket y) {
    return _mm512_add_pd(_mm512_shuffle_f64x2(x, y, 0x88), _mm512_shuffle_f64x2(x, y, 0xDD));
  };
  const RawPacket halves = quarters(pairs(a.raw, b.raw), pairs(c.raw, d.raw));
  _mm256_storeu_pd(sums.data(), _mm512_castpd512_pd256(quarters(halves, halves)));
#elif defined(EIGEN_VECTORIZE_AVX)
  const RawPacket first = _mm256_hadd_pd(a.raw, b.raw);
  const RawPacket second = _mm256_hadd_pd(c.raw, d.raw);
  _mm256_storeu_pd(sums.data(), _mm256_add_pd(_mm256_permute2f128_pd(first, second, 0x20),
                                              _mm256_permute2f128_pd(first, second, 0x31)));
#else
  sums << sum(a), sum(b), sum(c), sum(d);
#endif
  return sums;
}

/// out[i * stride + j] += the sum of tile[i][j].
template <int Rows, int Width>
BEAMSTEP_INLINE void add_sums(const Packet (&tile)[Rows][Width], double* out, Index stride) {
  const auto at = [&](int k) { return k < Rows * Width ? tile[k / Width][k % Width] : 0.0; };
  BEAMSTEP_UNROLL
  for (int first = 0; first < Rows * Width; first += 4) {
    const Eigen::Array4d sums = sums_of(at(first), at(first + 1), at(first + 2), at(first + 3));
    if constexpr (Width == 4) {
      Eigen::Map<Eigen::Array4d>(out + first / 4 * stride) += sums;
    } else {
      for (int k = first; k < std::min(first + 4, Rows * Width); ++k) {
        out[k / Width * stride + k % Width] += sums[k - first];
      }
    }
  }
}

BEAMSTEP_INLINE double largest(Packet a) { return packets::predux_max(a.raw); }
BEAMSTEP_INLINE double smallest(Packet a) { return packets::predux_min(a.raw); }

/// log(1 + excess), given also ratio = 1 + excess. Each is the accurate one somewhere: the ratio
/// near 0, the excess near 1. (Eigen's own log1p is not vectorised.)
BEAMSTEP_INLINE Packet log_ratio(Packet ratio, Packet excess) {
  return log(ratio) + select(ratio > 0.5, (excess - (ratio - 1.0)) / ratio, 0.0);
}

/// 2 atanh(z) for z in [0, 1/3], which is log(1 + a) at z = a / (2 + a), to an ulp or two. The
/// coefficients are the Chebyshev fit of 2 atanh(z) / z in z^2.
BEAMSTEP_INLINE Packet twice_atanh(Packet z) {
  constexpr double coefficients[] = {0.17044163562781398,
                                     0.0832450651186082,
                                     0.12110168728069218,
                                     0.13300374032674625,
                                     0.1538661404230401,
                                     0.18181740832504806,
                                     0.22222224080747674,
                                     0.28571428545454114,
                                     0.4000000000018575,
                                     0.6666666666666615,
                                     2.0};
  // The floor keeps the powers from becoming subnormal.
  return z * polynomial(multiply_add(z, z, 1e-40), coefficients);
}

}  // namespace beamstep::detail
