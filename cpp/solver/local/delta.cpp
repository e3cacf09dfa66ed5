// Each contact remembers the push p that it has applied, so that x = start + W·Σp throughout, and
// the sweeps end on the nearest state, not just on a legal one. With k = ∇f and λ = kᵀWp / kᵀWk:
//   λ ← max(0, λ + β·(lower − f − softness·λ) / (kᵀWk + softness)), and likewise for `upper`.
// The new push is λk, plus a share of the old one's part across k, which damps a contact that
// turns.
#include "solver/local/delta.hpp"

#include <ranges>

#include "runtime/parallel.hpp"
#include "solver/options.hpp"

namespace ontonet {
namespace {

using namespace options::local;

class Sweeper {
 public:
  Sweeper(Contacts& contacts, double precision, const Context& context)
      : contacts_(contacts),
        x_(contacts.state.x.data()),
        mobility_(contacts.state.problem.mobility.data()),
        precision_(precision),
        context_(context) {}

  std::size_t run(int home, int sweeps) {
    Contacts::Tile& tile = contacts_.tiles[home];
    const bool alone = home == contacts_.seam();
    std::size_t visits = 0;
    bool crowded = false;
    tile.residual = 0;
    for (int pass = 0; pass < sweeps && !tile.awake.empty(); ++pass) {
      // While most contacts are awake, visiting all is cheaper than tracking which.
      if (pass + 1 < sweeps && 2 * tile.awake.size() > tile.contacts.size()) {
        std::size_t busy = 0;
        for (Contact* contact : tile.contacts) busy += step(*contact) != 0;
        visits += tile.contacts.size(), crowded = true;
        if (4 * busy > tile.contacts.size() && pass + 2 < sweeps) continue;
      }
      if (std::exchange(crowded, false)) {
        for (Contact* contact : tile.contacts) contact->awake = true;
        tile.awake = tile.contacts, tile.stirred = true;
      }
      tile.sweeping.swap(tile.awake), tile.awake.clear();
      tile.residual = 0;
      visits += tile.sweeping.size();
      auto wake = [&](Contact& contact) {
        if (contact.tile != home && !alone) return tile.woken_seam.push_back(&contact);
        contacts_.wake(contact);
      };
      for (Contact* contact : tile.sweeping) {
        contact->awake = false;
        const double correction = step(*contact);
        if (correction == 0) continue;
        tile.residual = std::max(tile.residual, correction);
        const Term& term = contact->term;
        if (term.kind == Kind::linear) {
          contacts_.state.problem.for_each_object(term, [&, last = kNone](int object) mutable {
            if (std::exchange(last, object) != object) contacts_.for_each_of(object, wake);
          });
          continue;
        }
        contacts_.for_each_of(term.a, wake);
        if (term.b != kNone) contacts_.for_each_of(term.b, wake);
      }
    }
    return visits;
  }

 private:
  double step(Contact& contact) {
    switch (contact.width) {
      case 1:
        return step<1>(contact);
      case 2:
        return step<2>(contact);
      case 4:
        return step<4>(contact);
      case 6:
        return step<6>(contact);
      default:
        return step<0>(contact);
    }
  }

  template <int Width>
  double step(Contact& contact) {
    const Term& term = contact.term;
    const int width = Width > 0 ? Width : contact.width;
    if (std::ssize(gradient_) < width) gradient_.resize(width);
    Entry* gradient = gradient_.data();
    const double value = evaluate(
        term, contacts_.state,
        [out = gradient](int variable, double slope) mutable { *out++ = {variable, slope}; });
    if (contact.multiplier == 0 && term.excess(value) <= term.target(context_)) return 0;

    double* push = contact.push();
    double freedom = 0, along = 0, whole = 0;
    for (int i = 0; i < width; ++i) {
      const double mobility = mobility_[gradient[i].variable];
      freedom += mobility * square(gradient[i].coefficient);
      along += mobility * gradient[i].coefficient * push[i];
      whole += mobility * square(push[i]);
    }
    if (freedom <= 0) return 0;
    const double old = along / freedom, stiffness = 1 / (freedom + term.softness);
    auto multiplier_for = [&](double beta) {
      const double shifted = value + term.softness * old;
      const double up = old + beta * (term.lower - shifted) * stiffness;
      return up > 0 ? up : std::min(0.0, old + beta * (term.upper - shifted) * stiffness);
    };
    const double exact = multiplier_for(1),
                 correction = std::abs(exact - old) * (freedom + term.softness);
    const bool straight = term.kind <= Kind::plane;
    const bool askew =
        !straight && (whole - along * old) * freedom > square(precision_ * term.tolerance);
    if (correction <= term.target(context_) && !askew) return 0;

    // Overshooting only pays where neighbours keep undoing the step.
    const signed char trend = exact > old ? 1 : -1;
    const double multiplier =
        std::exchange(contact.trend, trend) == trend ? multiplier_for(kOverRelaxation) : exact;
    double kept = 0;
    if (multiplier != 0 && !straight) {
      const double bend = 2 * std::abs(multiplier) * freedom;
      const double span =
          term.kind == Kind::radial ? value : contacts_.state.problem.bodies[term.a].size;
      kept = askew ? bend / (span + bend) : 1;
    }
    for (int i = 0; i < width; ++i) {
      const auto [variable, slope] = gradient[i];
      const double next = multiplier * slope + kept * (push[i] - old * slope);
      x_[variable] += mobility_[variable] * (next - push[i]);
      push[i] = next;
    }
    contact.multiplier = multiplier;
    return std::max(correction, 1e-300);
  }

  Contacts& contacts_;
  double* x_;
  const double* mobility_;
  double precision_;
  const Context& context_;
  std::vector<Entry> gradient_;
};

}  // namespace

double sweep(Contacts& contacts, int sweeps, double precision, Budget& budget,
             const Context& context) {
  const int tiles = contacts.seam();
  const int each = tiles > 0 ? kSweepsPerRound : (contacts.wide.empty() ? 8 : 1);
  Sweeper sweeper(contacts, precision, context);
  for (int done = 0; done < sweeps && contacts.awake() > 0 && !budget.exhausted(); done += each) {
    std::atomic<std::size_t> visits = 0;
    parallel_for(
        contacts.awake() > kWorthThreads ? context : context.serial(), tiles,
        [&](int tile) { visits += Sweeper(contacts, precision, context).run(tile, each); });
    bool stirred = false;
    for (int index = 0; index < tiles; ++index) {
      Contacts::Tile& tile = contacts.tiles[index];
      for (Contact* contact : tile.woken_seam) contacts.wake(*contact);
      tile.woken_seam.clear();
      stirred |= std::exchange(tile.stirred, false);
    }
    if (stirred) {
      for (Contact* contact : contacts.tiles.back().contacts) contacts.wake(*contact);
    }
    visits += sweeper.run(tiles, tiles > 0 ? 1 : std::min(each, sweeps - done));
    if (std::ranges::any_of(contacts.tiles, [](const auto& tile) { return tile.residual > 0; })) {
      for (Contact* contact : contacts.wide) contacts.wake(*contact);
    }
    budget.spend(2 * visits);
  }
  double residual = 0;
  for (const Contacts::Tile& tile : contacts.tiles) residual = std::max(residual, tile.residual);
  context.report(residual);
  return residual;
}

}  // namespace ontonet
