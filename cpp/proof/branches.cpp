#include "proof/branches.hpp"

#include "proof/duality.hpp"

namespace ontonet {

class ArgumentChecker::Reader {
 public:
  Reader(const Problem& problem, const Context& context)
      : problem_(problem),
        context_(context),
        own_(static_cast<int>(problem.terms.size())),
        start_(problem, problem.start),
        pins_(start_),
        cells_(problem),
        combination_(start_, pins_, cells_, context) {}

  double read(const Evidence& evidence, std::vector<Core>* cores) {
    evidence_ = &evidence, start_.x = problem_.start;
    cells_.reset();
    double best = cells_.cost;
    for (int root : evidence.roots) {
      const double found = bound(root, static_cast<int>(evidence.nodes.size()));
      if (found == kInfinity && cores) cores->push_back(core(root));
      best = std::max(best, found);
    }
    return best;
  }

 private:
  // No legal state that obeys the assumptions so far costs less. `before` is above the node's
  // index.
  double bound(int index, int before) {
    if (index < 0 || index >= before || cells_.cost == kInfinity) return cells_.cost;
    const Node& node = evidence_->nodes[index];
    const std::size_t pinned = pins_.count();
    const double turned = turn_cost_;
    if (problem_.turning()) pin_yaws();
    const double found = node.ray ? refute(node, index) : argue(node, index);
    pins_.keep(pinned), turn_cost_ = turned;
    return found;
  }

  // The hard terms, of the problem or of its groups, that the argument from this root rests on.
  Core core(int root) {
    used_.emplace();
    bound(root, root + 1);
    if (!problem_.cells.empty()) note_ranges();
    auto key = [](const Either& e) { return std::tie(e.slot, e.a, e.b, e.rule); };
    std::ranges::sort(*used_, {}, key);
    used_->erase(std::ranges::unique(*used_, {}, key).begin(), used_->end());
    Core terms;
    for (const Either& either : *used_) {
      if (const auto term = term_of(either); term && !term->soft()) terms.push_back(*term);
    }
    used_.reset();
    return terms;
  }

  // A lone variable's range counts without a multiplier.
  void note_ranges() {
    std::vector<bool> named(problem_.size(), cells_.cost == kInfinity);
    for (const Either& either : *used_) {
      if (const auto term = term_of(either))
        problem_.for_each_object(*term, [&](int object) { named[object] = true; });
    }
    for (int slot = 0; slot < own_; ++slot) {
      if (cells_.is_lone(term_in(slot)) && named[term_in(slot).a]) note({slot});
    }
  }

  int slots() const { return own_ + static_cast<int>(assumed_.size()); }
  const Term& term_in(int slot) const {
    return slot < own_ ? problem_.terms[slot] : assumed_[slot - own_];
  }
  std::optional<Term> term_of(const Either& either) const {
    std::optional<Term> found;
    if (either.slot != kNone)
      return either.slot >= 0 && either.slot < slots() ? term_in(either.slot) : found;
    if (either.a < 0 || either.a >= either.b || either.b >= problem_.size()) return found;
    problem_.for_each_pair_term(either.a, either.b, [&](const Term& term) {
      if (term.rule == either.rule) (found = term)->corner_a = 0;
    });
    return found;
  }
  void note(const Either& either) {
    if (used_ && either.slot < own_) used_->push_back(either);
  }

  void pin_yaws() {
    for (bool more = true; std::exchange(more, false);) {
      for (int slot = 0; slot < slots(); ++slot) {
        if (pins_.take(term_in(slot), turn_cost_)) more = true, note({slot});
      }
    }
  }

  void combine(const Node& node) {
    combination_.clear();
    for (const Multiplier& multiplier : node.multipliers.of(evidence_->multipliers)) {
      if (multiplier.slot < 0 || multiplier.slot >= slots()) continue;
      combination_.add(term_in(multiplier.slot), multiplier, evidence_->cuts, node.ray);
      if (node.ray) note({multiplier.slot});
    }
  }

  double refute(const Node& node, int index) {
    using enum Cells::Hold;
    const Cells::Mark before = cells_.mark();
    double least = kInfinity;
    for (const auto& [variable, child] : node.cases.of(evidence_->cases)) {
      if (variable < 0 || variable >= start_.x.size() || cells_.hold(variable) != shut) continue;
      const Cells::Mark unpaid = cells_.mark();
      cells_.open(variable);
      least = std::min(least, std::max(bound(child, index), cells_.cost));
      cells_.undo(unpaid), cells_.keep(variable);
    }
    combine(node);
    if (!combination_.has_demand()) least = cells_.cost;
    for (int variable : combination_.touched()) {
      const Cells::Hold hold = cells_.hold(variable);
      if (hold != kept && combination_.pulls(variable))
        least = std::min(least, cells_.cost + (hold == shut ? cells_.charge(variable) : 0));
    }
    cells_.undo(before);
    return least;
  }

  // The either-or term, unless its alternatives are unknown, or its penalty is counted already.
  std::optional<Term> open_either(const Either& either) {
    const std::optional<Term> term = term_of(either);
    if (!term || !term->either() || pins_.open_object(*term) != kNone) return std::nullopt;
    if (term->kind == Kind::whole &&
        (term->soft() || cells_.is_lone(*term) || !(std::abs(either.steps) < 0x1p53)))
      return std::nullopt;
    auto same = [&](const Either& other) {
      return either.slot == other.slot &&
             (either.slot != kNone ||
              (other.a == either.a && other.b == either.b && other.rule == either.rule));
    };
    if (term->soft() &&
        ((either.slot < own_ && problem_.is_constant(*term)) || std::ranges::any_of(split_, same)))
      return std::nullopt;
    note(either);
    return term;
  }

  double argue(const Node& node, int index) {
    combine(node);
    const double base = turn_cost_ + cells_.cost + combination_.bound();
    const auto eithers = node.eithers.of(evidence_->eithers);
    if (eithers.empty() || base == -kInfinity) return base;
    return node.cases.count == 0 ? base + least_rises(eithers)
                                 : split(node, index, eithers[0], base);
  }

  // Lists the alternatives, with their rises from the point where the multipliers' bound is tight.
  void list_alternatives(const Term& term, const Either& either) {
    held_ = start_.x;
    combination_.place(start_.x);
    for_each_alternative(term, either.steps, start_, pins_, cells_, context_,
                         [&](const Alternative& found) { alternatives_.push_back(found); });
    start_.x = held_;
  }

  double least_rises(std::span<const Either> eithers) {
    double sum = 0;
    std::uint64_t taken = 0;  // what they move
    for (const Either& either : eithers) {
      const std::optional<Term> term = open_either(either);
      if (!term) continue;
      const std::size_t first = alternatives_.size();
      list_alternatives(*term, either);
      double least = kInfinity;
      std::uint64_t movers = 0;
      for (; alternatives_.size() > first; alternatives_.pop_back())
        least = std::min(least, alternatives_.back().rise), movers |= alternatives_.back().movers;
      if (least > 0 && !(taken & movers)) taken |= movers, sum += least;
    }
    return sum;
  }

  double split(const Node& node, int index, const Either& either, double base) {
    const std::optional<Term> term = open_either(either);
    const int slots_before = slots();
    if (!term || node.slot < slots_before || node.slot > slots_before + (1 << 24)) return base;
    const std::size_t first = alternatives_.size();
    list_alternatives(*term, either);
    split_.push_back(either);
    assumed_.resize(node.slot - own_, Term{.a = 0});  // unused slots hold everywhere
    double least = kInfinity;
    for (const auto& [number, child] : node.cases.of(evidence_->cases)) {
      const auto listed = std::ranges::find(alternatives_.begin() + first, alternatives_.end(),
                                            number, &Alternative::index);
      if (listed == alternatives_.end()) continue;
      const Alternative taken = *listed;
      alternatives_.erase(listed);
      const std::size_t kept = assumed_.size();
      const Cells::Mark wider = cells_.mark();
      for_each_assumption(*term, either.steps, taken, problem_, [&](const Term& part) {
        assumed_.push_back(part);
        if (cells_.is_lone(part)) cells_.narrow(part);
      });
      least = std::min(least, std::max(bound(child, index), base + taken.rise));
      assumed_.resize(kept), cells_.undo(wider);
      if (term->kind == Kind::apart && !term->soft())
        assumed_.push_back(side_term(*term, taken, false));
    }
    for (; alternatives_.size() > first; alternatives_.pop_back())
      least = std::min(least, base + alternatives_.back().rise);
    split_.pop_back(), assumed_.resize(slots_before - own_);
    return least;
  }

  const Problem& problem_;
  const Evidence* evidence_ = nullptr;
  const Context& context_;
  const int own_;  // slots that hold the problem's terms
  State start_;
  Pins pins_;
  Cells cells_;
  Combination combination_;
  double turn_cost_ = 0;  // of the pinned yaws
  std::vector<Term> assumed_;
  std::vector<Either> split_;              // on the way to this node
  std::vector<Alternative> alternatives_;  // of those, that no case has covered yet
  Vector held_;
  std::optional<std::vector<Either>> used_;
};

ArgumentChecker::ArgumentChecker(const Problem& problem, const Context& context)
    : reader_(std::make_unique<Reader>(problem, context)) {}

ArgumentChecker::~ArgumentChecker() = default;

double ArgumentChecker::bound(const Evidence& evidence) { return reader_->read(evidence, nullptr); }

double check_arguments(const Problem& problem, const Evidence& evidence, const Context& context,
                       std::vector<Core>& cores) {
  if (evidence.roots.empty()) return 0;
  return ArgumentChecker::Reader(problem, context).read(evidence, &cores);
}

}  // namespace ontonet
