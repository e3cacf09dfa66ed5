// The rows of a table, under one structure. Unlike a batch's, a row may have missing cells and
// cells with a charge; one that is legal keeps every bit; and its answer has no derivative.
#pragma once

#include "proof/status.hpp"
#include "solver/records/part.hpp"

namespace ontonet::records {

// Column by column. NaN is a missing cell.
template <class Number>
struct Table {
  Number* data;
  std::ptrdiff_t rows;

  Number& operator()(std::ptrdiff_t row, int place) const { return data[place * rows + row]; }
};

struct Breach {
  int row, rule;
  double amount;
};

class Records {
 public:
  // The structure has an object for each column. `atoms` has a source for each row of its matrices.
  Records(const std::shared_ptr<const Structure>& structure, std::span<const Column> columns,
          std::span<const Source> atoms, const dense::Kernel& kernel);

  int width() const { return width_; }

  // A row that is not repaired stays as it was. Returns the rules of each one's conflict, in order.
  std::vector<Breach> repair(Table<const double> x, Table<double> y, std::int8_t* status,
                             double* cost, const Context& context) const;
  // Each rule that each row breaks, in order.
  std::vector<Breach> check(Table<const double> x, const Context& context) const;
  // Rules that are proved never to hold together, whatever is locked; or none.
  std::vector<int> contradiction(const Context& context) const;

 private:
  void add_part(const Problem& all, std::span<const int> places, std::span<const int> terms,
                std::span<const Column> columns, std::span<const Origin> origins);

  const dense::Kernel& kernel_;
  int width_;
  std::vector<Source> sources_;
  std::vector<Part> parts_;
};

}  // namespace ontonet::records
