#include "geometry/places.hpp"

#include <algorithm>

namespace ontonet {
namespace {

constexpr double kSlip = 1e-9;  // a share of a length that rounding cannot reach

}  // namespace

void Places::reset(double most, unsigned locked) {
  limit = most, locked_ = locked & 3, reached_ = 0, tag = kNoBorder;
  borders_.clear();
  heap_.assign(1, {Vec2::Zero(), 0, {kNoBorder, kNoBorder}});
}

std::optional<Places::Place> Places::next() {
  if (heap_.empty() || heap_[0].distance > limit) return std::nullopt;
  std::pop_heap(heap_.begin(), heap_.end());
  const Place place = heap_.back();
  heap_.pop_back();
  reached_ = std::max(reached_, place.distance * (1 - kSlip));
  return place;
}

void Places::offer(Vec2 at, int one, int other) {
  if (locked_) at[locked_ - 1] = 0;
  const double distance = at.norm();
  if (!(distance >= reached_ && distance <= limit)) return;
  heap_.push_back({at, distance, {one, other}});
  std::push_heap(heap_.begin(), heap_.end());
}

void Places::add_segment(const Vec2& from, const Vec2& to) {
  if (from == to) return;
  const Vec2 along = (to - from).normalized(), normal = perpendicular(along);
  const double first = along.dot(from), last = along.dot(to), slip = kSlip * (last - first);
  const Vec2 foot = normal * normal.dot(from);
  add({foot, along, first - slip, last + slip, 0, from.cwiseMin(to).array() - slip,
       from.cwiseMax(to).array() + slip, std::max(from.norm(), to.norm())},
      foot + std::clamp(0.0, first, last) * along);
}

void Places::add_line(const Vec2& normal, double offset) {
  const Vec2 foot = normal * (offset / normal.squaredNorm());
  add({foot, perpendicular(normal).normalized(), -kInfinity, kInfinity, 0,
       Vec2::Constant(-kInfinity), Vec2::Constant(kInfinity), kInfinity},
      foot);
}

void Places::add_circle(const Vec2& centre, double radius) {
  if (!(radius > 0)) return;
  const Vec2 towards = centre.isZero(0) ? Vec2::UnitX() : centre.normalized();
  add({centre, Vec2::Zero(), 0, 0, radius, centre.array() - radius, centre.array() + radius,
       centre.norm() + radius},
      centre - radius * towards);
}

void Places::add(Border border, const Vec2& nearest) {
  if (locked_ == 3 || border.furthest < reached_ || !(nearest.norm() <= limit)) return;
  border.tag = tag;
  if (locked_)
    return cross({Vec2::Zero(), Vec2::Unit(2 - locked_), -kInfinity, kInfinity, 0}, border);
  offer(nearest, tag, kNoBorder);
  work += borders_.size();
  std::erase_if(borders_, [&](const Border& other) {
    if (other.furthest < reached_) return true;
    if ((border.lower - other.upper).cwiseMax(other.lower - border.upper).maxCoeff() <= 0)
      other.radius == 0 ? cross(other, border) : cross(border, other);
    return false;
  });
  borders_.push_back(border);
}

// If either is straight, `one` is.
void Places::cross(const Border& one, const Border& other) {
  auto offer_along = [&](double t) {
    if (t >= one.first && t <= one.last) offer(one.foot + t * one.along, one.tag, other.tag);
  };
  const Vec2 between = other.foot - one.foot;
  if (other.radius == 0) {
    const Vec2 normal = perpendicular(other.along);
    const double sine = normal.dot(one.along), t = normal.dot(between) / sine;
    if (std::abs(sine) < kSlip) return;
    const double s = other.along.dot(one.foot + t * one.along);
    if (s >= other.first && s <= other.last) offer_along(t);
  } else if (one.radius == 0) {
    const double half = square(other.radius) - square(perpendicular(one.along).dot(between));
    if (half < -kSlip * square(other.radius)) return;
    for (double sense : {1, -1})
      offer_along(one.along.dot(between) + sense * std::sqrt(std::max(half, 0.0)));
  } else if (const double apart = between.squaredNorm(); apart > 0) {
    const double share = (1 + (square(one.radius) - square(other.radius)) / apart) / 2;
    const double half = square(one.radius) / apart - square(share);
    if (half < -kSlip) return;
    for (double sense : {1, -1}) {
      offer(one.foot + share * between +
                sense * std::sqrt(std::max(half, 0.0)) * perpendicular(between),
            one.tag, other.tag);
    }
  }
}

}  // namespace ontonet
