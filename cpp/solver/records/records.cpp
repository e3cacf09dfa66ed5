#include "solver/records/records.hpp"

#include <map>

#include "runtime/groups.hpp"
#include "runtime/parallel.hpp"
#include "runtime/require.hpp"
#include "solver/options.hpp"
#include "solver/records/mender.hpp"

namespace ontonet::records {
namespace {

void read_row(const Part& part, Table<const double> x, int row, double* into) {
  for (std::size_t k = 0; k < part.places.size(); ++k)
    into[k] = x(row, part.places[k]) / part.columns[k].unit;
}

// Calls task(begin, end, found) for blocks of rows. Leaves the worst for each row and rule, in
// order.
template <class Task>
std::vector<Breach> collect(const Context& context, int count, Task&& task) {
  const int size = std::clamp(count / context.threads / 4 + 1, options::batch::kRowsPerTask,
                              options::records::kRowsPerTask);
  std::vector<std::vector<Breach>> blocks((count + size - 1) / size);
  parallel_blocks(context, count, size, [&](int begin, int end) {
    if (context.control.interrupted()) return;
    auto& found = blocks[begin / size];
    task(begin, end, found);
    std::ranges::sort(found, {},
                      [](const Breach& b) { return std::tuple(b.row, b.rule, -b.amount); });
    auto subject = [](const Breach& b) { return std::pair(b.row, b.rule); };
    found.erase(std::ranges::unique(found, {}, subject).begin(), found.end());
  });
  std::vector<Breach> all;
  for (const auto& found : blocks) all.insert(all.end(), found.begin(), found.end());
  return all;
}

}  // namespace

Records::Records(const std::shared_ptr<const Structure>& structure, std::span<const Column> columns,
                 std::span<const Source> atoms, const dense::Kernel& kernel)
    : kernel_(kernel), width_(structure->count) {
  require(structure->dim == 1 && std::ssize(columns) == width_, "the columns do not fit");
  const std::vector<double> zeros(width_);
  std::vector<Origin> origins;
  Values values;
  values.positions = zeros;
  Problem all = build(structure, values, &origins);
  for (int k = 0; k < width_; ++k)
    all.start[k] = columns[k].typical, all.mobility[k] = columns[k].mobility;
  for (const Origin& origin : origins) {
    require(origin.row < std::ssize(atoms), "the atoms do not fit");
    sources_.push_back(origin.row == kNone ? Source{} : atoms[origin.row]);
    sources_.back().rule = origin.statement->rule;
  }

  Components tied(width_);
  for (const Term& term : all.terms)
    all.for_each_object(term, [&](int object) { tied.join(term.a, object); });
  const Groups<> places(width_, [&](auto&& add) {
    for (int k = 0; k < width_; ++k) add(tied.root(k), k);
  });
  const Groups<> terms(width_, [&](auto&& add) {
    for (int k = 0; k < std::ssize(all.terms); ++k) add(tied.root(all.terms[k].a), k);
  });
  for (int root = 0; root < width_; ++root) {
    if (!terms[root].empty()) add_part(all, places[root], terms[root], columns, origins);
  }
}

void Records::add_part(const Problem& all, std::span<const int> places, std::span<const int> terms,
                       std::span<const Column> columns, std::span<const Origin> origins) {
  Part& part = parts_.emplace_back();
  part.places.assign(places.begin(), places.end());
  for (int place : places) part.columns.push_back(columns[place]);
  Problem& problem = part.problem = all.part(places, all.terms, terms);
  problem.find_cells();
  const bool charged = std::ranges::any_of(part.columns, [](auto& c) { return c.charge >= 0; });
  if (charged || problem.size() < options::records::kLeastDense || !DenseRules::suits(problem))
    return;
  Control control;
  part.dense.emplace(problem, origins, Context{control});
  std::map<int, int> slots;
  for (int slot = 0; slot < std::ssize(problem.terms); ++slot)
    slots[origins[problem.terms[slot].rule].row] = slot;
  for (const auto& source : part.dense->sources)
    part.slots.push_back(source.matrix_row == kNone ? kNone : slots[source.matrix_row]);
}

std::vector<Breach> Records::repair(Table<const double> x, Table<double> y, std::int8_t* status,
                                    double* cost, const Context& context) const {
  constexpr int kTogether = options::batch::kRowsPerTask;
  const Context serial = context.serial();
  auto repair_part = [&](const Part& part, int begin, int end, std::vector<Breach>& found) {
    Mender mender(part, sources_, serial);
    Vector given(part.places.size());
    dense::Block block;
    if (part.dense) block = part.dense->make_block(kTogether);
    for (int row = begin; row < end; ++row) {
      const int input = (row - begin) % kTogether;
      if (input == 0 && context.control.interrupted()) return;
      if (input == 0 && part.dense) {
        block.count = std::min(kTogether, end - row);
        for (int k = 0; k < block.count; ++k) {
          read_row(part, x, row + k, block.x[k]);
          std::replace_if(
              block.x[k], block.x[k] + given.size(), [](double v) { return v != v; }, 0);
        }
        kernel_.propose(part.dense->rules, block);
      }
      read_row(part, x, row, given.data());
      const RecordVerdict verdict = mender.mend(given, part.dense ? &block : nullptr, input);
      status[row] = std::max(status[row], static_cast<std::int8_t>(verdict.status));
      cost[row] += verdict.cost;
      for (int k = 0; k < given.size(); ++k) {
        if (mender.answer[k] != given[k])
          y(row, part.places[k]) = mender.answer[k] * part.columns[k].unit;
      }
      if (verdict.status != Status::infeasible) continue;
      for (const Term& term : mender.conflict) found.push_back({row, sources_[term.rule].rule, 0});
    }
  };
  return collect(context, static_cast<int>(x.rows), [&](int begin, int end, auto& found) {
    std::fill(status + begin, status + end, 0), std::fill(cost + begin, cost + end, 0);
    for (int k = 0; k < width_; ++k) std::copy_n(&x(begin, k), end - begin, &y(begin, k));
    for (const Part& part : parts_) repair_part(part, begin, end, found);
    for (int row = begin; row < end; ++row) {
      if (is_legal(static_cast<Status>(status[row]))) continue;
      for (int k = 0; k < width_; ++k) y(row, k) = x(row, k);
      cost[row] = 0;
    }
  });
}

std::vector<Breach> Records::check(Table<const double> x, const Context& context) const {
  return collect(context, static_cast<int>(x.rows), [&](int begin, int end, auto& found) {
    for (const Part& part : parts_) {
      Posed posed(part, sources_, context);
      Vector given(part.places.size());
      for (int row = begin; row < end; ++row) {
        read_row(part, x, row, given.data());
        posed.pose(given);
        for (const Term& term : posed.problem.terms) {
          if (const double amount = posed.shortfall(term); amount >= 0)
            found.push_back({row, sources_[term.rule].rule, amount});
        }
      }
    }
  });
}

std::vector<int> Records::contradiction(const Context& context) const {
  std::vector<int> rules;
  for (const Part& part : parts_) {
    Problem unlocked = part.problem;
    unlocked.mobility.setOnes();
    for (const Term& term : refute(unlocked, context).core)
      rules.push_back(sources_[term.rule].rule);
    if (!rules.empty()) break;
  }
  std::ranges::sort(rules);
  rules.erase(std::ranges::unique(rules).begin(), rules.end());
  return rules;
}

}  // namespace ontonet::records
