#include "solver/local/contacts.hpp"

#include <bit>

#include "runtime/parallel.hpp"
#include "solver/options.hpp"

namespace ontonet {
namespace {

using namespace options::local;

}  // namespace

Contacts::Contacts(State& at, bool hard_only, Budget& budget, const Context& context)
    : state(at),
      near(kSkin),
      problem_(at.problem),
      hard_only_(hard_only),
      budget_(budget),
      context_(context),
      first_(problem_.size()),
      is_contact_(problem_.terms.size()),
      moved_(problem_.size(), true) {
  for (int object = 0; object < problem_.size() && problem_.has_groups(); ++object) {
    const Body& body = problem_.bodies[object];
    reach_.push_back((body.box ? body.half.norm() : body.radius) + problem_.widest_gap);
  }
  const auto count = std::bit_floor(static_cast<unsigned>(problem_.size() / kTileSize));
  tiles.resize(count > 1 && !problem_.ids.empty() ? count + 1 : 1);
  auto candidate = [&](int index) {
    const Term& term = problem_.terms[index];
    return Candidate{index, is_wide(term) ? kNone : term.a, term.b == kNone ? term.a : term.b};
  };
  if (seam() == 0) {
    tiles[0].terms.reserve(problem_.terms.size());
    for (int index = 0; index < std::ssize(problem_.terms); ++index)
      tiles[0].terms.push_back(candidate(index));
    return;
  }
  tiles_per_object_ = (std::uint64_t{count} << 32) / problem_.size();
  // The terms are in the order of their objects. Any that are not go to the seam, which is safe.
  std::vector<std::vector<Candidate>> crossing(count);
  const auto total = std::ssize(problem_.terms);
  std::vector<int> firsts(count + 1, static_cast<int>(total));
  for (int tile = 0, from = 0; tile < seam(); ++tile) {
    const auto rest = std::span(problem_.terms).subspan(from);
    firsts[tile] = from +=
        static_cast<int>(std::ranges::partition_point(
                             rest, [&](const Term& t) { return tile_of(t.a, kNone) < tile; }) -
                         rest.begin());
  }
  parallel_for(context_, seam(), [&](int tile) {
    tiles[tile].terms.reserve(firsts[tile + 1] - firsts[tile]);
    for (int index = firsts[tile]; index < firsts[tile + 1]; ++index) {
      const Candidate one = candidate(index);
      (one.a != kNone && tile_of(one.a, one.b) == tile ? tiles[tile].terms : crossing[tile])
          .push_back(one);
    }
  });
  for (const auto& terms : crossing)
    tiles.back().terms.insert(tiles.back().terms.end(), terms.begin(), terms.end());
}

bool Contacts::is_wide(const Term& term) const {
  if (term.kind != Kind::linear && term.kind != Kind::custom) return false;
  bool several = false;
  problem_.for_each_object(term, [&](int object) { several |= object != term.a; });
  return several;
}

int Contacts::tile_of(int a, int b) const {
  const auto tile = a * tiles_per_object_ >> 32;
  return b == kNone || tile == b * tiles_per_object_ >> 32 ? static_cast<int>(tile) : seam();
}

bool Contacts::has_pair(int a, int b) const {
  bool found = false;
  for_each_of(
      a, [&](const Contact& contact) { found |= contact.index == kNone && contact.term.b == b; });
  return found;
}

Contact& Contacts::add(const Term& term, int index) {
  int width = 0;
  evaluate(term, state, [&](int, double) { ++width; });
  const bool several = is_wide(term);
  const int home = several ? seam() : tile_of(term.a, term.b);
  void* memory =
      tiles[home].memory.allocate(sizeof(Contact) + width * sizeof(double), alignof(Contact));
  Contact& contact =
      *new (memory) Contact{.term = term, .index = index, .width = width, .tile = home};
  std::fill_n(contact.push(), width, 0.0);
  contact.next[0] = std::exchange(first_[term.a], &contact);
  if (term.b != kNone && term.b != term.a)
    contact.next[1] = std::exchange(first_[term.b], &contact);
  if ((term.kind == Kind::apart || term.kind == Kind::gap) && term.upper == kInfinity &&
      !term.soft())
    contact.term.locked = static_cast<std::uint8_t>(problem_.locked_axes(term.a, term.b));
  if (index != kNone) is_contact_[index] = true;
  if (several) wide.push_back(&contact);
  tiles[home].contacts.push_back(&contact);
  return contact;
}

void Contacts::adopt(const NearPairs& list, const Vector& at, const std::vector<char>& changed) {
  near = list, seen_at_ = at;
  for (auto [a, b] : near.pairs()) tiles[tile_of(a, b)].pairs.emplace_back(a, b);
  for (int object = 0; object < problem_.size(); ++object) {
    if (changed[object]) seen_at_[problem_.variable(object, 0)] = kInfinity;
  }
}

void Contacts::list_pairs() {
  auto relevant = [&](int a, int b) { return problem_.is_kept_apart(a, b); };
  auto urgent = [&](int a, int b) {
    bool violated = false;
    problem_.for_each_pair_term(a, b, [&](const Term& term) {
      violated |= !(hard_only_ && term.soft()) && violation(term, state) > term.target(context_) &&
                  !problem_.is_constant(term);
    });
    return violated && !has_pair(a, b);
  };
  const auto pairs = near.update(state.bounds(0, context_), relevant, urgent, context_);
  for (auto [a, b] : pairs) tiles[tile_of(a, b)].pairs.emplace_back(a, b), moved_[a] = true;
  budget_.spend((near.overflowed() ? 200 : 4) * problem_.size() + pairs.size());
}

void Contacts::admit(Tile& tile, double margin) {
  tile.admitted = 0;
  auto is_due = [&](const Term& term) {
    const double excess = violation(term, state), target = term.target(context_);
    if (excess <= (margin > 0 ? -margin * problem_.bodies[term.a].size : target)) return false;
    if ((hard_only_ && term.soft()) || problem_.is_constant(term)) return false;
    return tile.admitted += excess > target, true;
  };
  std::erase_if(tile.terms, [&](Candidate candidate) {
    const auto [index, a, b] = candidate;
    if (scanned_ && a != kNone && !(moved_[a] | moved_[b])) return false;
    const Term& term = problem_.terms[index];
    if (!is_contact_[index] && is_due(term)) wake(add(term, index));
    return is_contact_[index] != 0;
  });
  std::erase_if(tile.pairs, [&](auto pair) {
    const auto [a, b] = pair;
    if (!(moved_[a] | moved_[b])) return false;
    const int before = tile.admitted;
    // Most listed pairs are too far apart for even their bounding balls to matter.
    if ((state.centre(a) - state.centre(b)).squaredNorm() >
        square(reach_[a] + reach_[b] + 2 * margin * reach_[a]))
      return false;
    bool due = false;
    problem_.for_each_pair_term(a, b, [&](const Term& term) { due |= is_due(term); });
    if (!due) return false;
    if (has_pair(a, b)) return tile.admitted = before, true;
    problem_.for_each_pair_term(a, b, [&](const Term& term) {
      if (!(hard_only_ && term.soft())) wake(add(term, kNone));
    });
    return true;
  });
}

int Contacts::admit(double margin, bool thorough) {
  const bool first = seen_at_.size() == 0;
  if (!first && margin <= margin_) {
    parallel_blocks(context_, problem_.size(), 32768, [&](int begin, int end) {
      for (int object = begin, variable = begin * problem_.stride; object < end; ++object) {
        bool moved = false;
        for (int k = 0; k < problem_.stride; ++k, ++variable)
          moved |= std::exchange(seen_at_[variable], state.x[variable]) != state.x[variable];
        moved_[object] = moved;
      }
    });
  } else {
    seen_at_ = state.x;
    std::ranges::fill(moved_, true);
  }
  margin_ = margin;
  if (problem_.has_groups() && (!scanned_ || thorough)) list_pairs();
  parallel_for(context_, seam(), [&](int index) { admit(tiles[index], margin); });
  admit(tiles.back(), margin);
  scanned_ = true;
  int admitted = 0;
  for (const Tile& tile : tiles) {
    admitted += tile.admitted;
    budget_.spend(1 + (tile.terms.size() + tile.pairs.size()) / 2);
  }
  return admitted;
}

std::vector<Contact*> Contacts::all() const {
  std::vector<Contact*> list;
  for (const Tile& tile : tiles)
    list.insert(list.end(), tile.contacts.begin(), tile.contacts.end());
  return list;
}

std::size_t Contacts::awake() const {
  std::size_t count = 0;
  for (const Tile& tile : tiles) count += tile.awake.size();
  return count;
}

}  // namespace ontonet
