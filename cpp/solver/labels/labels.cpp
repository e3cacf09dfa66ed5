#include "solver/labels/labels.hpp"

#include <numeric>

#include "runtime/random.hpp"

namespace ontonet::labels {
namespace {

// Costs are lengths of leader. These are in heights of a typical label:
constexpr double kCrossing = 6, kThroughLabel = 2;  // of a leader with another; with a text
constexpr double kLong = 15;                        // a leader this long counts twice
constexpr double kOffCentre = 0.1;                  // the share of the distance to a text's centre
constexpr int kMostLifted = 6;
// Tries for each label, and words or labels looked at: in all, and for each label.
constexpr int kTries = 30;
constexpr double kWork = 40'000'000, kWorkEach = 20'000;

class Labeller {
 public:
  Labeller(const Sheet& sheet, std::span<const Label> labels) : sheet_(sheet), taken_(sheet.size) {
    std::vector<double> heights;
    for (const Label& label : labels) {
      const Cell lower = (label.text.min() - sheet.margin).array().floor().cast<int>();
      const Cell upper = (label.text.max() + sheet.margin).array().ceil().cast<int>();
      items_.push_back({label, lower, upper - lower});
      heights.push_back(label.text.sizes().minCoeff());
    }
    std::ranges::sort(heights);
    height_ = std::max(heights[heights.size() / 2], 1.0);
    spots_.resize(labels.size());
  }

  std::vector<Place> run(Control& control) {
    const int count = static_cast<int>(items_.size());
    auto place_the_rest = [&] {
      for (int index = 0; index < count && !control.interrupted(); ++index) {
        if (!spots_[index].placed) insert(index, kInfinity);
      }
    };
    place_the_rest();
    const double most_work = work_ + kWork + kWorkEach * count;
    for (int left = kTries * count; left > 0 && work_ < most_work && !control.interrupted(); --left)
      improve_near(left % count);
    place_the_rest();
    if (sheet_.longest == kInfinity) {
      for (int index = 0; index < count; ++index) items_[index].shuns_ink = spots_[index].placed;
      place_the_rest();
    }
    std::vector<Place> places(count);
    for (int index = 0; index < count; ++index) {
      if (spots_[index].placed)
        places[index] = {spots_[index].move, items_[index].shuns_ink ? Fate::clear : Fate::on_ink};
    }
    return places;
  }

 private:
  struct Item : Label {
    Cell lower, size;  // the cells that it takes, before it moves
    bool shuns_ink = true;
  };
  struct Spot {
    Box2 bounds = {};  // round the text and its leader
    Box2 text = {};
    Segment leader = {};
    Cell move = Cell::Zero();
    double cost = 0;  // its own, without crossings
    bool placed = false;
  };

  Spot spot_at(const Item& item, const Cell& move) const {
    Spot spot{.text = item.text.translated(move.cast<double>()), .move = move, .placed = true};
    spot.leader = {item.anchor, item.anchor.cwiseMax(spot.text.min()).cwiseMin(spot.text.max())};
    spot.bounds = spot.text.merged(spot.leader.box());
    const double length = (spot.leader.to - item.anchor).norm();
    if (length > sheet_.longest) {
      spot.cost = kInfinity;
    } else if (!move.isZero()) {
      spot.cost = length * (1 + length / (kLong * height_)) +
                  kOffCentre * (spot.text.center() - item.anchor).norm();
    }
    return spot;
  }

  // The longest leader that could cost less.
  double length_within(double cost) const {
    const double scale = kLong * height_;
    return std::min(sheet_.longest, scale * (std::sqrt(0.25 + cost / scale) - 0.5));
  }

  double clash(const Spot& one, const Spot& other) const {
    if (!one.bounds.intersects(other.bounds)) return 0;
    const bool crossing = one.leader.from != other.leader.from && one.leader.crosses(other.leader);
    return height_ * (kCrossing * crossing + kThroughLabel * (one.leader.meets(other.text) +
                                                              other.leader.meets(one.text)));
  }

  // With the near labels; it stops counting at the ceiling.
  double cost_of(const Spot& spot, double ceiling) {
    double cost = spot.cost;
    for (auto other = near_.begin(); other != near_.end() && cost < ceiling; ++other, ++work_)
      cost += clash(spot, spots_[*other]);
    return cost;
  }

  void list_near(const Box2& region) {
    near_.clear(), work_ += spots_.size();
    for (int index = 0; index < std::ssize(spots_); ++index) {
      if (spots_[index].placed && spots_[index].bounds.intersects(region)) near_.push_back(index);
    }
  }

  void flip(int index) {
    taken_.flip(items_[index].lower + spots_[index].move, items_[index].size);
  }

  // Returns what it had cost.
  double lift(int index) {
    flip(index), spots_[index].placed = false;
    list_near(spots_[index].bounds);
    return cost_of(spots_[index], kInfinity);
  }

  // Visits the first and the last x of each stretch of a row where the item fits.
  template <class Visit>
  void for_each_stretch(const Item& item, int row, int left, int right, Visit&& visit) {
    const int first_word = left / 64, base = 64 * first_word;
    band_.assign((right - 1) / 64 - first_word + 1, 0);
    taken_.gather(row, item.size.y(), first_word, band_);
    if (item.shuns_ink) sheet_.ink.gather(row, item.size.y(), first_word, band_);
    work_ += item.size.y() * (2 + band_.size());
    for (int x = left - base; (x = next_bit(band_, x, false)) + item.size.x() <= right - base;) {
      const int end = std::min(next_bit(band_, x, true), right - base);
      if (end - x >= item.size.x()) visit(base + x, base + end - item.size.x());
      x = end;
    }
  }

  // Puts it in its best free place, if one costs less than the ceiling. Returns that cost.
  double insert(int index, double ceiling) {
    const Item& item = items_[index];
    const Cell last = sheet_.size - item.size;
    if (ceiling <= 0 || last.minCoeff() < 0) return kInfinity;
    const Cell centred = (item.anchor - item.size.cast<double>() / 2)
                             .array()
                             .round()
                             .cast<int>()
                             .max(0)
                             .min(last.array());
    Spot best;
    double reach = 0, listed = kInfinity;
    auto region = [&] {
      const Vec2 half = item.size.cast<double>().array() + (reach + 1);
      return Box2(item.anchor - half, item.anchor + half);
    };
    auto narrow = [&] {
      reach = std::min(length_within(ceiling), 1e9);
      if (reach < 0.7 * listed) listed = reach, list_near(region());
    };
    auto consider = [&](int x, int y) {
      const Spot spot = spot_at(item, Cell(x, y) - item.lower);
      work_ += 4;
      if (const double cost = cost_of(spot, ceiling); cost < ceiling)
        ceiling = cost, best = spot, narrow();
    };
    narrow();
    if (item.lower.minCoeff() >= 0 && (last - item.lower).minCoeff() >= 0) {
      for_each_stretch(item, item.lower.y(), item.lower.x(), item.lower.x() + item.size.x(),
                       [&](int x, int) { consider(x, item.lower.y()); });
    }
    // Rows go by their distance. Every few, places along a stretch are tried besides its nearest.
    const int stride = static_cast<int>(height_);
    for (int step = 0; step <= 2 * last.y() && step / 2 <= reach + item.size.y() / 2 + 1; ++step) {
      const int y = centred.y() + (step % 2 ? (step + 1) / 2 : -step / 2);
      const int left = static_cast<int>(std::clamp<double>(region().min().x(), 0, sheet_.size.x()));
      const int right =
          static_cast<int>(std::clamp<double>(region().max().x(), 0, sheet_.size.x()));
      if (y < 0 || y > last.y() || right - left < item.size.x()) continue;
      for_each_stretch(item, y, left, right, [&](int first, int end) {
        consider(std::clamp(centred.x(), first, end), y);
        for (int x = first; y % stride == 0 && x <= end; x += stride) consider(x, y);
      });
    }
    if (!best.placed) return kInfinity;
    spots_[index] = best, flip(index);
    return ceiling;
  }

  // The label, one that it clashes with, and some that lie where it is or would rather be.
  void choose_lifted(int index) {
    const Spot& spot = spots_[index];
    lifted_.assign(1, index);
    const Vec2 margin = Vec2::Constant(height_);
    list_near({spot.bounds.min() - margin, spot.bounds.max() + margin});
    std::erase(near_, index);
    const auto clashing = std::ranges::stable_partition(
        near_, [&](int other) { return clash(spot, spots_[other]) == 0; });
    if (clashing.empty() && (spot.leader.to - spot.leader.from).norm() < height_ / 2) return;
    if (!clashing.empty()) {
      lifted_.push_back(clashing[random_.below(clashing.size())]);
      std::erase(near_, lifted_.back());
    }
    const Vec2 focus =
        spots_[lifted_[random_.below(lifted_.size())]].leader.at(std::sqrt(random_.uniform()));
    const auto more = std::min<std::size_t>(random_.below(kMostLifted - 1), near_.size());
    std::ranges::partial_sort(near_, near_.begin() + more, {}, [&](int other) {
      return std::pair(spots_[other].text.squaredExteriorDistance(focus), other);
    });
    lifted_.insert(lifted_.end(), near_.begin(), near_.begin() + more);
    for (std::size_t k = lifted_.size(); k > 1; --k)
      std::swap(lifted_[k - 1], lifted_[random_.below(k)]);
  }

  void improve_near(int index) {
    if (!spots_[index].placed) return;
    choose_lifted(index);
    if (lifted_.size() == 1 && random_.below(8)) return;  // alone, it seldom gains
    saved_.clear();
    double allowance = 0;
    for (int other : lifted_) saved_.push_back(spots_[other]), allowance += lift(other);
    for (int other : lifted_) allowance -= insert(other, allowance);
    if (allowance > 0) return;
    for (int other : lifted_) {
      if (spots_[other].placed) flip(other);
    }
    for (std::size_t k = 0; k < lifted_.size(); ++k)
      spots_[lifted_[k]] = saved_[k], flip(lifted_[k]);
  }

  const Sheet& sheet_;
  Bitmap taken_;  // by labels
  std::vector<Item> items_;
  std::vector<Spot> spots_, saved_;
  std::vector<int> near_, lifted_;
  std::vector<Word> band_;
  Random random_{0};
  double height_;
  std::int64_t work_ = 0;
};

}  // namespace

std::vector<Place> place(const Sheet& sheet, std::span<const Label> labels, Control& control) {
  return labels.empty() ? std::vector<Place>() : Labeller(sheet, labels).run(control);
}

}  // namespace ontonet::labels
