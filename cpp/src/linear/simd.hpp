// One vector register of doubles, as wide as the compiler's target allows, on Eigen's packets.
#pragma once

#include <Eigen/Core>

#include "beamstep/data.hpp"

namespace beamstep::detail {

namespace packets = Eigen::internal;
using RawPacket = packets::packet_traits<double>::type;
constexpr int lanes = packets::packet_traits<double>::size;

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
BEAMSTEP_INLINE Packet log(Packet a) { return Packet::of(packets::plog(a.raw)); }
/// exp of a clamped to [-300, 300], so that no product of results is subnormal or overflows.
BEAMSTEP_INLINE Packet clamped_exp(Packet a) {
  return Packet::of(packets::pexp(min(max(a, -300.0), 300.0).raw));
}

BEAMSTEP_INLINE Mask operator<(Packet a, Packet b) { return {packets::pcmp_lt(a.raw, b.raw)}; }
BEAMSTEP_INLINE Mask operator>(Packet a, Packet b) { return b < a; }
BEAMSTEP_INLINE Mask operator&(Mask a, Mask b) { return {packets::pand(a.raw, b.raw)}; }
BEAMSTEP_INLINE Mask operator|(Mask a, Mask b) { return {packets::por(a.raw, b.raw)}; }
BEAMSTEP_INLINE Packet select(Mask where, Packet yes, Packet no) {
  return Packet::of(packets::pselect(where.raw, yes.raw, no.raw));
}

BEAMSTEP_INLINE double sum(Packet a) { return packets::predux(a.raw); }
BEAMSTEP_INLINE double largest(Packet a) { return packets::predux_max(a.raw); }
BEAMSTEP_INLINE double smallest(Packet a) { return packets::predux_min(a.raw); }

/// log(1 + excess), given also ratio = 1 + excess. Each is the accurate one somewhere: the ratio
/// near 0, the excess near 1. (Eigen's own log1p is not vectorised.)
BEAMSTEP_INLINE Packet log_ratio(Packet ratio, Packet excess) {
  return log(ratio) + select(ratio > 0.5, (excess - (ratio - 1.0)) / ratio, 0.0);
}

/// log(1 + a) for a in [0, 1], to an ulp or two: 2 atanh(z) with z = a / (2 + a). The coefficients
/// are the Chebyshev fit of 2 atanh(z) / z in z^2, on [0, 1/9].
BEAMSTEP_INLINE Packet log_one_plus_fraction(Packet a) {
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
  const Packet z = a / (a + 2.0);
  const Packet square = max(z * z, 1e-40);  // its powers must not become subnormal
  const Packet fourth = square * square;
  Packet even = coefficients[0];
  Packet odd = 0.0;
  for (int k = 1; k < 11; k += 2) {
    odd = k == 1 ? Packet(coefficients[k]) : multiply_add(odd, fourth, coefficients[k]);
    even = multiply_add(even, fourth, coefficients[k + 1]);
  }
  return z * multiply_add(odd, square, even);
}

}  // namespace beamstep::detail
