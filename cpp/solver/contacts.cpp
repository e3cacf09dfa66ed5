#include "solver/contacts.hpp"

#include "runtime/parallel.hpp"

namespace ontonet {
namespace {

constexpr int kTileSize = 8192;
constexpr double kSkin = 0.1;  // of its size: how far an object may move on one list

}  // namespace

Contacts::Contacts(State& at, bool hard_only, Budget& budget, const Context& context)
    : state(at), problem_(at.problem), hard_only_(hard_only), budget_(budget), context_(context),
      first_(problem_.size()), is_contact_(problem_.terms.size()) {
  int count = 1;
  if (problem_.size() > 2 * kTileSize) {
    std::vector<Vec3> centres(problem_.size());
    for (int object = 0; object < problem_.size(); ++object) centres[object] = state.centre(object);
    tile_ = assign_tiles(centres, kTileSize);
    count += 1 + std::ranges::max(tile_);
  }
  tiles.resize(count);
  // Finding each term's tile is left to threads, as it reads every term.
  std::vector<int> home(problem_.terms.size());
  parallel_blocks(context, static_cast<int>(home.size()), 32768, [&](int begin, int end) {
    for (int index = begin; index < end; ++index) {
      const Term& term = problem_.terms[index];
      const bool ignored = (hard_only && term.soft()) || problem_.is_constant(term);
      home[index] = ignored ? kNone : (is_wide(term) ? seam() : tile_of(term.a, term.b));
    }
  });
  for (int index = 0; index < std::ssize(home); ++index) {
    if (home[index] != kNone) tiles[home[index]].terms.push_back(index);
  }
}

bool Contacts::is_wide(const Term& term) const {
  if (term.kind != Kind::linear && term.kind != Kind::custom) return false;
  bool several = false;
  problem_.for_each_object(term, [&](int object) { several |= object != term.a; });
  return several;
}

int Contacts::tile_of(int a, int b) const {
  if (tile_.empty()) return 0;
  return b == kNone || tile_[a] == tile_[b] ? tile_[a] : seam();
}

Contact& Contacts::add(const Term& term, int index) {
  int width = 0;
  evaluate(term, state, [&](int, double) { ++width; });
  const bool several = is_wide(term);
  const int home = several ? seam() : tile_of(term.a, term.b);
  void* memory = tiles[home].memory.allocate(sizeof(Contact) + width * sizeof(double), alignof(Contact));
  Contact& contact = *new (memory) Contact{.term = term, .index = index, .width = width, .tile = home};
  std::fill_n(contact.push(), width, 0.0);
  contact.next[0] = std::exchange(first_[term.a], &contact);
  if (term.b != kNone && term.b != term.a) contact.next[1] = std::exchange(first_[term.b], &contact);
  if (term.kind == Kind::apart || term.kind == Kind::gap) {
    for (int k = 0; k < std::min(problem_.space, 3) && term.upper == kInfinity && !term.soft(); ++k) {
      const double mobility = problem_.mobility[problem_.variable(term.a, k)] + problem_.mobility[problem_.variable(term.b, k)];
      contact.term.locked |= (mobility == 0) << k;
    }
  }
  if (index != kNone) is_contact_[index] = true;
  if (several) wide.push_back(&contact);
  tiles[home].contacts.push_back(&contact);
  return contact;
}

bool Contacts::is_stale() const {
  if (!problem_.spaced()) return false;
  if (!complete_) return true;
  // A corner moves by no more than the move plus the stored turn, which is within √2 of their norm.
  const double limit = square(skin_) / (problem_.turning() ? 2 : 1);
  const double *now = state.x.data(), *then = listed_at_.data();
  for (const Body& body : problem_.bodies) {
    double moved = 0;
    for (int k = 0; k < problem_.stride; ++k) moved += square(*now++ - *then++);
    if (moved > limit * square(body.size)) return true;
  }
  return false;
}

// Lists what could be violated before some object has moved by `skin` times its size.
void Contacts::relist(double skin) {
  listed_at_ = state.x, skin_ = skin;
  auto reach_of = [&](int a, int b) { return skin * (problem_.bodies[a].size + (b == kNone || problem_.bodies[b].fixed ? 0 : problem_.bodies[b].size)); };
  auto is_near = [&](int a, int b) {
    if (problem_.bodies[a].fixed && problem_.bodies[b].fixed) return false;
    bool near = false;
    problem_.for_each_pair_term(a, b, [&](const Term& term) {
      near |= !(hard_only_ && term.soft()) && violation(term, state) > -reach_of(a, b);
    });
    if (near) for_each_of(a, [&](const Contact& contact) { near &= contact.index != kNone || contact.term.b != b; });
    return near;
  };
  if (problem_.spaced()) {
    const Neighbours found = find_neighbours(state.bounds(skin, context_), is_near, context_);
    if (!found.complete && skin > 0) return relist(0);  // spend a deep pile's quota on overlaps
    complete_ = found.complete;
    for (Tile& tile : tiles) tile.near_pairs.clear();
    for (auto [a, b] : found.pairs) tiles[tile_of(a, b)].near_pairs.emplace_back(a, b);
    budget_.spend(10 * problem_.size() + found.pairs.size());
  }
  parallel_for(context_, static_cast<int>(tiles.size()), [&](int index) {
    Tile& tile = tiles[index];
    tile.near_terms.clear();
    for (int k : tile.terms) {
      const Term& term = problem_.terms[k];
      const bool steady = problem_.spaced() && (term.kind == Kind::difference || term.kind == Kind::radial);
      if (!is_contact_[k] && (!steady || violation(term, state) > -reach_of(term.a, term.b))) tile.near_terms.push_back(k);
    }
  });
}

void Contacts::admit(Tile& tile, double margin) {
  tile.admitted = 0;
  auto is_due = [&](const Term& term) {
    const double excess = violation(term, state), target = term.target(context_);
    tile.admitted += excess > target;
    return excess > (margin > 0 ? -margin * problem_.bodies[term.a].size : target);
  };
  std::erase_if(tile.near_terms, [&](int index) {
    if (!is_due(problem_.terms[index])) return false;
    wake(add(problem_.terms[index], index));
    return true;
  });
  std::erase_if(tile.near_pairs, [&](auto pair) {
    bool due = false;
    problem_.for_each_pair_term(pair.first, pair.second, [&](const Term& term) { due |= !(hard_only_ && term.soft()) && is_due(term); });
    if (!due) return false;
    problem_.for_each_pair_term(pair.first, pair.second, [&](const Term& term) {
      if (!(hard_only_ && term.soft())) wake(add(term, kNone));
    });
    return true;
  });
}

int Contacts::admit(double margin, bool thorough) {
  if (listed_at_.size() == 0 || (thorough && is_stale())) relist(kSkin);
  parallel_for(context_, seam(), [&](int index) { admit(tiles[index], margin); });
  admit(tiles.back(), margin);
  int admitted = 0;
  for (const Tile& tile : tiles) {
    admitted += tile.admitted;
    budget_.spend(1 + tile.near_terms.size() + tile.near_pairs.size());
  }
  return admitted;
}

std::vector<Contact*> Contacts::all() const {
  std::vector<Contact*> list;
  for (const Tile& tile : tiles) list.insert(list.end(), tile.contacts.begin(), tile.contacts.end());
  return list;
}

std::size_t Contacts::awake() const {
  std::size_t count = 0;
  for (const Tile& tile : tiles) count += tile.awake.size();
  return count;
}

}  // namespace ontonet
