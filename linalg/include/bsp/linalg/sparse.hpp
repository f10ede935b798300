#pragma once

#include <span>
#include <string>
#include <vector>

#include <bsp/io/matrix.hpp>
#include <bsp/io/sparse.hpp>
#include <bsp/linalg/context.hpp>

namespace bsp::linalg {

/// A square sparse matrix whose rows are divided among the members by Group::part(). It lies in their memory, whatever
/// the context's allowance, and so do the vectors that go with it.
class SparseMatrix {
 public:
  /// A collective that builds a matrix of `size` rows from the entries that the members hold, which may lie in any row.
  ///
  /// Entries that have the same place add up. `name` is for messages. Throws InputError if an entry lies outside the
  /// matrix or is not finite.
  SparseMatrix(Context& context, std::size_t size, std::vector<io::SparseEntry> entries, std::string name);
  /// A collective that takes the entries of a square `matrix` that are not zero.
  SparseMatrix(Context& context, const io::Matrix& matrix);

  /// Returns the name for messages.
  [[nodiscard]] const std::string& name() const { return name_; }
  /// Returns this member's rows.
  [[nodiscard]] io::Range rows() const { return rows_; }
  /// Returns the entries on the diagonal of this member's rows.
  [[nodiscard]] std::vector<double> diagonal() const;

  /// A collective that throws InputError, which names an entry, if the matrix differs from its transpose by more than
  /// rounding to floats explains.
  void require_symmetric() const;

  /// A collective that sets y = A x. Both vectors are this member's parts.
  void multiply(std::span<const double> x, std::span<double> y) const;

 private:
  [[nodiscard]] int owner_of(std::size_t row) const;
  [[nodiscard]] std::vector<io::SparseEntry> send_to_owners(std::vector<io::SparseEntry> entries) const;
  void compress(const std::vector<io::SparseEntry>& entries);

  Context* context_;
  std::string name_;
  std::size_t size_;
  io::Range rows_;
  /// Compressed rows. A column is numbered among this member's rows, or after them by its place in `foreign_`.
  std::vector<std::size_t> starts_;
  std::vector<std::uint32_t> columns_;
  std::vector<double> values_;
  /// The columns that belong to other members, in order.
  std::vector<std::size_t> foreign_;
  /// For each member, the entries of this member's part of x that it needs.
  std::vector<std::vector<std::size_t>> wanted_;
  /// This member's part of x, and then the foreign entries.
  mutable std::vector<double> extended_;
};

}  // namespace bsp::linalg
