#pragma once

#include <optional>

#include <bsp/io/matrix.hpp>
#include <bsp/linalg/context.hpp>

namespace bsp::linalg::product {

/// One member's part of A or of B. It lies in the matrix's own file, or in a copy that the members who need the same
/// part have put together.
class Operand {
 public:
  /// With `is_copied`, gather() must fill it. `label` names the matrix in messages.
  Operand(const char* label, io::Matrix whole, Block part, ElementType arithmetic, bool is_copied);

  [[nodiscard]] const io::Matrix& whole() const { return whole_; }
  /// Returns where the part's entries lie. They may be read only once one of the calls below has covered them.
  [[nodiscard]] const ConstMatrixRef& values() const { return values_; }
  /// Names an integer that the arithmetic rounds, if this member has come across one.
  [[nodiscard]] const std::string& rounded_integer() const { return rounded_integer_; }

  /// Checks this member's slice of the whole file. If all members of `group` do that and share the file, every entry
  /// may be read without a further check, and load() has nothing left to do.
  void check_slice(const Group& group, int threads);
  /// Starts to bring the part to this host, in the background.
  void prefetch() const { whole_.prefetch(part_); }
  /// Makes all of the part ready, and checks it.
  void load(int threads);
  [[nodiscard]] bool is_loaded() const { return is_loaded_; }
  /// The same for some of its rows, which stay ready only as long as the result exists.
  [[nodiscard]] io::BorrowedEntries borrow(Range rows, int threads);

  /// A collective of the members that have this part. Each reads some of its rows, and gets the rest from the others.
  void gather(Group& sharers, int threads);

 private:
  void check(Block block, int threads);

  const char* label_;
  io::Matrix whole_;
  Block part_;
  ElementType arithmetic_;
  std::unique_ptr<std::byte[]> copy_;
  ConstMatrixRef values_;
  bool is_loaded_ = false;
  io::BorrowedEntries loaded_;
  std::string rounded_integer_;
};

}  // namespace bsp::linalg::product
