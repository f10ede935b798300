#pragma once

#include <functional>

#include "bsp/checkpoint/contents.hpp"

namespace bsp::checkpoint {

/// The folder of one job's checkpoints, which only its user can enter and only one job can have open.
class Store {
 public:
  /// Makes `parent`/bsp-checkpoint if it is missing. Throws InputError.
  explicit Store(const std::filesystem::path& parent);
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  /// Removes the folder if it holds no work.
  ~Store();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::filesystem::path journal_path() const { return path_ / "journal"; }
  [[nodiscard]] bool holds_work() const;

  /// Nothing if it is missing or damaged.
  [[nodiscard]] std::optional<Identity> identity() const;
  void set_identity(const Identity& identity) const;

  /// Its parts and the journal must be on disk. The checkpoint before it stays, in case this one is damaged later.
  void commit(const Manifest& manifest) const;

  /// The latest checkpoint that is whole and needs no more than `journal_bytes`, or one of round 0. Later ones are
  /// removed, and `on_damage` is told their rounds.
  Manifest latest_whole(std::uint64_t journal_bytes, const std::function<void(int round)>& on_damage) const;

  void clear() const;

 private:
  /// The rounds that have a manifest, the latest first.
  [[nodiscard]] std::vector<int> rounds() const;
  [[nodiscard]] std::filesystem::path manifest_path(int round) const;
  [[nodiscard]] bool is_whole(const Manifest& manifest) const;
  void publish(const std::filesystem::path& path, const detail::Bytes& entry) const;
  void keep_only(std::span<const int> rounds) const;

  std::filesystem::path path_;

  io::Descriptor lock_;
};

}  // namespace bsp::checkpoint
