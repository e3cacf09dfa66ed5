#include "geometry/pieces.hpp"

#include "geometry/segment.hpp"

#include <algorithm>

#include "geometry/separation.hpp"

namespace ontonet {
namespace {

constexpr double kEndless = 1e3;        // an open side, in lengths of the pair
constexpr int kMostPlaces = 5000;       // tried for one way out
constexpr std::size_t kMostRises = 16;  // at which a way out is looked for

thread_local std::int64_t work = 0;

Vec2 outwards(const Vec2& edge) { return -perpendicular(edge).normalized(); }

}  // namespace

std::int64_t work_on_pieces() { return work; }

// ---- Two pieces ----

Slope Meeting::plan_distance(const Vec2& move) const {
  work += 1;
  double least = kInfinity, share = 0;
  int nearest = 0;
  bool inside = count_ > 2;
  for (int k = 0; k < count_; ++k) {
    const Vec2 edge = corners_[k + 1 < count_ ? k + 1 : 0] - corners_[k],
               point = move - corners_[k];
    const double length = edge.squaredNorm();
    const double t = length > 0 ? std::clamp(point.dot(edge) / length, 0.0, 1.0) : 0;
    inside &= cross(edge, point) > 0 || length == 0;
    if (const double away = (point - t * edge).squaredNorm(); away < least)
      least = away, share = t, nearest = k;
  }
  const int next = (nearest + 1) % count_;
  const Vec2 edge = corners_[next] - corners_[nearest];
  const Vec2 line = move - corners_[nearest] - share * edge;
  Vec2 normal = edge.isZero(0) ? Vec2::UnitX() : outwards(edge);
  // Beside a corner, a line that is only rounding has no direction.
  if ((share == 0 || share == 1) && least > 1e-24 * edge.squaredNorm()) {
    normal = (inside ? -1 : 1) * line.normalized();
  } else if (!inside && square(std::min(normal.dot(line), 0.0)) > 1e-24 * edge.squaredNorm()) {
    normal *= -1;  // the other face of a line
  }
  const Vec2 arm = arms_[nearest] + share * (arms_[next] - arms_[nearest]);
  return {normal.dot(line),
          {normal.x(), normal.y(), 0},
          cross(arm, normal),
          -cross(arm + offset_ + move, normal)};
}

Slope Meeting::distance(const Vec3& move) const {
  const double z = clearance_in_height(move.z());
  Slope slope = plan_distance(move.head<2>());
  if (z > -kInfinity) slope = with_height(slope, {z, {0, 0, move.z() - top_ == z ? 1.0 : -1.0}});
  slope.value -= radius_;
  return slope;
}

bool Meeting::is_nearer(double than, const Vec3& move) const {
  const double off = (lower_ - move.head<2>()).cwiseMax(move.head<2>() - upper_).maxCoeff();
  return off - radius_ < than && distance(move).value < than;
}

void Meeting::trace(double gap, bool mitred, const Vec2& origin, double rise,
                    Places& places) const {
  const double z = mitred ? 0 : std::max(clearance_in_height(rise), 0.0);
  const double margin = std::sqrt(std::max(square(gap + radius_) - square(z), 0.0));
  for (int k = 0; k < count_; ++k) {
    const Vec2 from = corners_[k] - origin, to = corners_[(k + 1) % count_] - origin;
    if (!mitred) places.add_circle(from, margin);
    if (from == to) continue;
    // Boxes turn a corner by a right angle at most, so a mitre is no longer than the margin.
    const Vec2 out = margin * outwards(to - from), further = mitred * perpendicular(out);
    places.add_segment(from + out - further, to + out + further);
  }
}

Pieces::Prism Pieces::Side::prism(int piece, double sense) const {
  const Vec2 x = sense * right, y = perpendicular(x);
  Prism made;
  made.count = 0, made.bottom = only.bottom, made.top = only.top;
  auto add = [&](const Vec2& own) { made.corners[made.count++] = own.x() * x + own.y() * y; };
  if (shape) {
    std::ranges::for_each(shape->pieces[piece].corners, add);
    made.bottom = shape->pieces[piece].bottom, made.top = shape->pieces[piece].top;
  } else {
    add(only.centre - only.half);
    if (!flat) add(only.centre + Vec2(only.half.x(), -only.half.y()));
    if (!only.half.isZero(0)) add(only.centre + only.half);
    if (!flat) add(only.centre + Vec2(-only.half.x(), only.half.y()));
  }
  const auto corners = std::span(made.corners).first(made.count);
  std::ranges::rotate(corners, std::ranges::min_element(corners, {}, [](const Vec2& corner) {
                        return std::pair(corner.y(), corner.x());
                      }));
  return made;
}

// Its edges are those of b and of −a, merged in the order of their directions.
Meeting Pieces::meeting(PiecePair pieces) const {
  const Prism a = a_.prism(pieces.a, -1), b = b_.prism(pieces.b, 1);
  Meeting made;
  made.offset_ = pair_.offset.head<2>(), made.radius_ = pair_.a.radius + pair_.b.radius;
  made.bottom_ = pair_.space > 2 ? b.bottom - a.top - pair_.offset.z() : -kInfinity;
  made.top_ = pair_.space > 2 ? b.top - a.bottom - pair_.offset.z() : kInfinity;
  const int edges_a = a.count > 1 ? a.count : 0, edges_b = b.count > 1 ? b.count : 0;
  auto falls = [](const Vec2& edge) { return edge.y() < 0 || (edge.y() == 0 && edge.x() < 0); };
  int i = 0, j = 0;
  do {
    const Vec2 &one = a.corners[i % a.count], &other = b.corners[j % b.count];
    made.arms_[made.count_] = -one, made.corners_[made.count_++] = one + other - made.offset_;
    const Vec2 u = a.corners[(i + 1) % a.count] - one, v = b.corners[(j + 1) % b.count] - other;
    double lead = falls(u) != falls(v) ? falls(v) - falls(u) : cross(u, v);
    if (i >= edges_a || j >= edges_b) lead = j >= edges_b ? 1 : -1;
    i += !(lead < 0), j += !(lead > 0);
  } while (i < edges_a || j < edges_b);
  made.lower_ = made.upper_ = made.corners_[0];
  for (const Vec2& corner : std::span(made.corners_).first(made.count_))
    made.lower_ = made.lower_.cwiseMin(corner), made.upper_ = made.upper_.cwiseMax(corner);
  work += 2;
  return made;
}

// ---- Two bodies ----

Pieces::Pieces(const Pair& pair, bool outside)
    : pair_(pair),
      a_(side_of(pair.a, pair.a.shape, pair.right_a)),
      b_(side_of(pair.b, outside ? pair.b.shape->outside.get() : pair.b.shape, pair.right_b)) {}

Pieces::Side Pieces::side_of(const Body& body, const Shape* shape, const Vec2& right) const {
  Vec3 lower = -body.half, upper = body.half;
  if (pair_.space == 1) lower.y() = -(upper.y() = body.half.x());
  if (body.open) {
    const double far =
        kEndless * (pair_.offset.norm() + pair_.a.half.sum() + pair_.a.size + pair_.b.half.sum());
    for (int k = 0; k < 3; ++k) {
      if (body.is_endless(Vec3::Unit(k))) upper[k] += far;
      if (body.is_endless(-Vec3::Unit(k))) lower[k] -= far;
    }
  }
  const Node only{(lower + upper).head<2>() / 2, (upper - lower).head<2>() / 2, lower.z(),
                  upper.z(), 0};
  return {shape, only, right, shape ? shape->flat : only.half.minCoeff() == 0};
}

// The gap between b's box and one round a's, in b's frame; negative if they meet.
double Pieces::least_distance(const Node& a, const Node& b, const Vec3& move) const {
  const Vec2 x(a_.right.dot(b_.right), cross(b_.right, a_.right)), y = perpendicular(x);
  const Vec3 offset = pair_.offset + move;
  const Vec2 centre = Vec2(b_.right.dot(offset.head<2>()), cross(b_.right, offset.head<2>())) +
                      a.centre.x() * x + a.centre.y() * y - b.centre;
  Vec3 gaps;
  gaps << centre.cwiseAbs() - b.half - a.half.x() * x.cwiseAbs() - a.half.y() * y.cwiseAbs(),
      pair_.space > 2 ? std::max(a.bottom + offset.z() - b.top, b.bottom - a.top - offset.z())
                      : -kInfinity;
  const double widest = gaps.maxCoeff();
  return (widest > 0 ? gaps.cwiseMax(0).norm() : widest) - pair_.a.radius - pair_.b.radius;
}

// Visits the pairs of pieces that may be nearer than `within`, which the visits may lower.
template <class Visit>
void Pieces::descend(int node_a, int node_b, const Vec3& move, const double& within,
                     Visit& visit) const {
  const Node &a = a_.node(node_a), &b = b_.node(node_b);
  if (a.piece >= 0 && b.piece >= 0) {
    auto is_idle = [](const Side& side, int piece, const Side& other) {
      return side.shape && side.shape->pieces[piece].covers_seam && !other.flat;
    };
    if (!is_idle(a_, a.piece, b_) && !is_idle(b_, b.piece, a_)) visit(PiecePair{a.piece, b.piece});
    return;
  }
  work += 1;
  const bool split_a = b.piece >= 0 || (a.piece < 0 && a.half.sum() > b.half.sum());
  std::pair<double, int> children[2];
  for (int k : {0, 1}) {
    const int child = (split_a ? a : b).children[k];
    children[k] = {least_distance(split_a ? a_.node(child) : a, split_a ? b : b_.node(child), move),
                   child};
  }
  if (children[1] < children[0]) std::swap(children[0], children[1]);
  for (auto [least, child] : children) {
    if (least < within)
      descend(split_a ? child : node_a, split_a ? node_b : child, move, within, visit);
  }
}

Pieces::Nearest Pieces::nearest(double within, double enough, const Vec3& move) const {
  Nearest best{{within}, {}};
  auto visit = [&](PiecePair pieces) {
    const Slope slope = meeting(pieces).distance(move);
    if (slope.value < within)
      best = {slope, pieces}, within = slope.value < enough ? -kInfinity : slope.value;
  };
  if (least_distance(a_.node(0), b_.node(0), move) < within) descend(0, 0, move, within, visit);
  return best;
}

std::vector<PiecePair> Pieces::all_within(double within) const {
  std::vector<PiecePair> found;
  auto visit = [&](PiecePair pieces) {
    if (meeting(pieces).distance().value < within) found.push_back(pieces);
  };
  descend(0, 0, Vec3::Zero(), within, visit);
  return found;
}

// The move is Σ λ·normal over the pieces that it ends on, so a turn changes its length by
// −Σ λ·∂distance/∂yaw / length.
Slope Pieces::way_out(const Places::Place& place, double rise,
                      std::span<const Meeting> traced) const {
  const Vec3 move(place.at.x(), place.at.y(), rise);
  Slope way{move.norm(), move.normalized()}, ends[2];
  int count = 0;
  for (int tag : place.tags) {
    if (tag != Places::kNoBorder) ends[count++] = traced[tag].distance(move);
  }
  const Vec2 u = ends[0].normal.head<2>(), v = ends[1].normal.head<2>(), w = way.normal.head<2>();
  Vec2 shares(u.dot(w), 0);
  if (const double sine = cross(u, v); std::abs(sine) > 1e-6)
    shares = Vec2(cross(w, v), cross(u, w)) / sine;
  way.turn_a = shares[0] * ends[0].turn_a + shares[1] * ends[1].turn_a;
  way.turn_b = shares[0] * ends[0].turn_b + shares[1] * ends[1].turn_b;
  return way;
}

Slope Pieces::clearance(double gap, double slack, unsigned locked) const {
  // Beyond a body's size the distance matters to no method.
  const Nearest deepest = nearest(gap + std::min(pair_.a.size, pair_.b.size));
  const Slope& plain = deepest.slope;
  const double least = gap - slack;
  if (plain.value >= least) return plain;
  const bool blocked = locked & 4 && plain.normal.z() != 0;
  if (!blocked && is_open(plain.normal, locked) &&
      !nearest(least, least, (gap - plain.value) * plain.normal).pieces)
    return plain;

  Slope best{kInfinity};
  Places places;
  std::vector<Meeting> traced;
  std::vector<double> rises{0};
  int tries = 0;
  for (std::size_t level = 0; level < std::min(rises.size(), kMostRises); ++level) {
    std::ranges::sort(rises.begin() + level, rises.end(), {}, [](double z) { return std::abs(z); });
    const double rise = rises[level];
    if (std::abs(rise) >= best.value) break;
    places.reset(std::sqrt(square(best.value) - square(rise)), locked), traced.clear();
    while (const auto place = places.next()) {
      const Vec3 move(place->at.x(), place->at.y(), rise);
      const bool tired = ++tries > kMostPlaces && place->distance > 0;
      auto blocks = [&](const Meeting& met) { return met.is_nearer(least, move); };
      if (!tired && std::any_of(traced.rbegin(), traced.rend(), blocks)) continue;
      const auto clash = nearest(least, least, move).pieces;
      if (!clash || tired) {
        best = way_out(*place, rise, traced);
        break;
      }
      places.tag = static_cast<int>(traced.size());
      traced.push_back(meeting(*clash));
      traced.back().trace(gap, false, Vec2::Zero(), rise, places);
      for (double z : traced.back().levels(gap)) {
        if (!(locked & 4) && std::isfinite(z) && !std::ranges::count(rises, z)) rises.push_back(z);
      }
    }
  }
  work += tries + static_cast<std::int64_t>(places.work / 8);
  if (best.value == kInfinity) return plain;
  best.value = std::min(gap - best.value, plain.value);
  return best;
}

}  // namespace ontonet
