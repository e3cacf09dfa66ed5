// Moves one object at a time to its nearest free place, however far that is from where it stands.
#pragma once

#include "geometry/grid.hpp"
#include "geometry/pieces.hpp"
#include "proof/evidence.hpp"
#include "runtime/groups.hpp"

namespace ontonet {

class Placer {
 public:
  Placer(State& state, const Context& context);

  // Whether its rules can be tested one place at a time.
  bool can_place(int object) const;
  // Of its move, and of its soft terms; infinite if it breaks a hard one.
  double cost_of(int object);
  // Moves a lifted object to its cheapest legal pose, and returns the cost there; or leaves it, and
  // returns infinity, if none costs less than `ceiling`.
  double place(int object, double ceiling, double most_work);

  // A lifted object is in nobody's way, and its terms with others are suspended.
  void lift(int object) { presence_[object] = Presence::lifted; }
  // It is there on trial, which is cheaper than putting it down. Only one may be.
  void hold(int object) { presence_[held_ = object] = Presence::held; }
  void put_down(int object);

  // Visits the objects whose boxes would meet this one's if it stood at `centre`, grown by
  // `margin`.
  template <class Visit>
  void find_near(int object, const Vec3& centre, double margin, Visit&& visit) {
    if (!grid_) return;
    bool done = false;
    grid_->find(state_.box_at(object, centre, margin), [&](int other) {
      return done = other != object && presence_[other] == Presence::standing && visit(other);
    });
    if (!done && held_ != kNone && held_ != object && presence_[held_] == Presence::held)
      visit(held_);
  }

  // What its users' budgets are multiplied by.
  double share_of_work() const;
  double work() const {
    return work_ + static_cast<double>(work_on_pieces() - earlier_work_) +
           static_cast<double>(places_.work + (grid_ ? grid_->work : 0)) / 4;
  }

  // Of the last call of place(): the terms that were in the way, and whether it saw every place.
  Core blockers;
  bool thorough = false;

 private:
  enum class Presence : char { standing, lifted, held };

  bool is_suspended(const Term& term, int object) const;
  double cost_of_move(int object) const;
  double measure(int object, bool tracing);
  void trace(const Term& term, std::uint64_t key, int object);
  void trace_bodies(const Term& term, std::uint64_t key, double bound, int object);
  void trace_tangent(const Term& term, double bound, int object);
  bool is_new(std::uint64_t key, int variant);
  void add_height(double height);

  State& state_;
  const Problem& problem_;
  const Context& context_;
  Groups<> terms_;  // by object
  std::optional<Grid> grid_;
  std::vector<Presence> presence_;
  int held_ = kNone;
  double work_ = 0;
  const std::int64_t earlier_work_ = work_on_pieces();

  // Of the object that is being placed. Places are counted from its start.
  Places places_;
  Vec2 origin_;
  std::vector<double> heights_;
  std::vector<std::pair<std::uint64_t, int>> traced_;
};

}  // namespace ontonet
