// The working set of the curved solver: the terms that have been violated, or nearly so.
//
// Objects are split into ranges, called tiles, and each contact belongs to its objects' tile, or
// else to the seam. Tiles are worked on side by side and the seam after them, so threads never
// change the answer.
#pragma once

#include <deque>
#include <memory_resource>

#include "geometry/near_pairs.hpp"
#include "model/evaluate.hpp"
#include "solver/proposal.hpp"

namespace ontonet {

struct Contact {
  Term term;
  double multiplier = 0;
  Contact* next[2] = {};  // the next contact of term.a, and of term.b
  int index = kNone;      // in the problem's terms
  int width = 0;          // of its gradient
  int tile = 0;
  bool awake = false;
  signed char trend = 0;  // the sign of its last correction

  // What it has applied to each variable so far: multiplier × gradient, once settled.
  double* push() { return reinterpret_cast<double*>(this + 1); }
};

class Contacts {
 public:
  // A term that is not yet a contact, and whose moves can change it; kNone for any object's.
  struct Candidate {
    int index, a, b;
  };
  struct alignas(64) Tile {
    std::pmr::monotonic_buffer_resource memory{8192};
    std::vector<Contact*> contacts, awake, sweeping;
    std::vector<Contact*> woken_seam;
    std::vector<Candidate> terms;
    std::vector<std::pair<int, int>> pairs;
    int admitted = 0;
    double residual = 0;
    bool stirred = false;  // objects moved without waking the seam
  };

  // `hard_only` leaves soft terms out.
  Contacts(State& state, bool hard_only, Budget& budget, const Context& context);

  // Adds the terms that are violated, or within `margin` times their objects' size of it.
  // Returns how many were violated. `thorough` first makes sure that none can be missed.
  int admit(double margin, bool thorough);
  // Starts from a list whose pairs were clear at `at`, except those of the objects that `changed`.
  void adopt(const NearPairs& list, const Vector& at, const std::vector<char>& changed);
  bool has_pair(int a, int b) const;
  Contact& add(const Term& term, int index);

  template <class Visit>
  void for_each_of(int object, Visit&& visit) const {
    for (Contact* contact = first_[object]; contact;
         contact = contact->next[contact->term.a != object])
      visit(*contact);
  }
  void wake(Contact& contact) {
    if (!std::exchange(contact.awake, true)) tiles[contact.tile].awake.push_back(&contact);
  }
  void wake_object(int object) {
    for_each_of(object, [&](Contact& contact) { wake(contact); });
  }
  std::vector<Contact*> all() const;
  std::size_t awake() const;
  int seam() const { return static_cast<int>(tiles.size()) - 1; }

  State& state;
  NearPairs near;
  std::deque<Tile> tiles;
  std::vector<Contact*> wide;  // on more objects than a and b

 private:
  void list_pairs();
  void admit(Tile& tile, double margin);
  bool is_wide(const Term& term) const;
  int tile_of(int a, int b) const;

  const Problem& problem_;
  std::uint64_t tiles_per_object_ = 0;  // times 2³²
  bool hard_only_;
  Budget& budget_;
  const Context& context_;
  std::vector<Contact*> first_;   // by object
  std::vector<char> is_contact_;  // by term
  std::vector<double> reach_;     // of each object's bounding ball, with the gap
  Vector seen_at_;                // where the objects were when their terms were last looked at
  std::vector<char> moved_;       // since then
  double margin_ = 0;
  bool scanned_ = false;
};

}  // namespace ontonet
