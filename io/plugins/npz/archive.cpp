#include "io/plugins/npz/archive.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include <bsp/core/convert.hpp>

#include "io/format.hpp"
#include "io/text/number.hpp"

namespace bsp::io::npz {

/// Reads one member from its start.
class Archive::Stream {
 public:
  Stream(const Archive& archive, zip_uint64_t index)
      : archive_(&archive), member_(::zip_fopen_index(archive.zip_.get(), index, 0), ::zip_fclose) {
    if (!member_) archive.fail(::zip_get_error(archive.zip_.get()));
  }

  /// Returns the next bytes, which are fewer only at the end. They last until the next call.
  std::string_view next(std::size_t count) {
    bytes_.resize(count);
    const zip_int64_t got = count == 0 ? 0 : ::zip_fread(member_.get(), bytes_.data(), count);
    if (got < 0) archive_->fail(::zip_file_get_error(member_.get()));
    return {bytes_.data(), static_cast<std::size_t>(got)};
  }

 private:
  const Archive* archive_;
  std::unique_ptr<zip_file_t, decltype(&::zip_fclose)> member_;
  std::vector<char> bytes_;
};

// libzip reads through this, so that a store is asked only for the members that are wanted.
zip_int64_t Archive::serve(void* archive, void* data, zip_uint64_t size, zip_source_cmd_t command) noexcept {
  Archive& self = *static_cast<Archive*>(archive);
  switch (command) {
    case ZIP_SOURCE_SUPPORTS:
      return ZIP_SOURCE_SUPPORTS_SEEKABLE;
    case ZIP_SOURCE_STAT:
      static_cast<zip_stat_t*>(data)->size = self.file_->size();
      static_cast<zip_stat_t*>(data)->valid |= ZIP_STAT_SIZE;
      return sizeof(zip_stat_t);
    case ZIP_SOURCE_TELL:
      return static_cast<zip_int64_t>(self.position_);
    case ZIP_SOURCE_SEEK: {
      const zip_int64_t place =
          ::zip_source_seek_compute_offset(self.position_, self.file_->size(), data, size, nullptr);
      if (place >= 0) self.position_ = place;
      return std::min<zip_int64_t>(place, 0);
    }
    case ZIP_SOURCE_READ:
      try {
        const auto bytes =
            self.file_->place().subspan(self.position_, std::min(size, self.file_->size() - self.position_));
        const Lease lease = self.file_->fetch({self.position_, self.position_ + bytes.size()}, Keep::while_held);
        std::ranges::copy(bytes, static_cast<std::byte*>(data));
        self.position_ += bytes.size();
        return std::ssize(bytes);
      } catch (...) {
        self.failure_ = std::current_exception();
        return -1;
      }
    case ZIP_SOURCE_ERROR: {
      const zip_error_t error{.zip_err = ZIP_ER_READ};
      return ::zip_error_to_data(&error, data, size);
    }
    default:
      return 0;
  }
}

void Archive::fail(zip_error_t* error) const {
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  const std::string cause = ::zip_error_strerror(error);
  ::zip_error_fini(error);
  throw InputError(name(), "is cut short, damaged, or no .npz file: " + cause);
}

Archive::Archive(SharedFile file) : file_(std::move(file)) {
  zip_error_t error;
  ::zip_error_init(&error);
  zip_source_t* source = ::zip_source_function_create(serve, this, &error);
  if (source != nullptr) zip_.reset(::zip_open_from_source(source, ZIP_RDONLY, &error));
  if (!zip_) {
    ::zip_source_free(source);
    fail(&error);
  }
  for (zip_int64_t index = 0; index < ::zip_get_num_entries(zip_.get(), 0); ++index) {
    zip_stat_t status;
    if (::zip_stat_index(zip_.get(), index, 0, &status) != 0) fail(::zip_get_error(zip_.get()));
    std::string array = status.name;
    if (!array.ends_with(".npy")) continue;
    array.resize(array.rfind('.'));
    Stream stream(*this, index);
    std::string start;
    const auto read_start = [&](std::size_t size) -> std::string_view {
      return start += stream.next(size - start.size());
    };
    Member member{status.index, status.size};
    try {
      member.header = npy::read_header(read_start, fmt::format("{}:{}", name().string(), printable(array)));
    } catch (const InputError&) {
      // Structures are a reason to pass over one member, and not to refuse the others.
      if (start.find("'descr': [") == std::string::npos) throw;
      member.header.dtype = "structures";
    }
    const auto type = npy::element_type_for(member.header.dtype);
    arrays_.push_back({array, member.header.dimensions,
                       type ? std::string(name_of(*type)) : excerpt(member.header.dtype), type.has_value()});
    // This comes before anything is sized by the shape.
    if (type && member.header.dimensions.size() <= 2 && !member.header.dimensions.empty() &&
        member.size != member.header.data_offset + dense_bytes(arrays_.back().shape(), name(), *type))
      throw InputError(name(), fmt::format("is corrupt: {} does not have the size of its shape", printable(array)));
    members_[array] = std::move(member);
  }
}

void Archive::read(const std::string& array, const MatrixRef& to, const ReadOptions& options) const {
  const Member& member = members_.at(array);
  const ElementType type = npy::element_type_for(member.header.dtype).value_or(ElementType::f64);
  Stream stream(*this, member.index);
  stream.next(member.header.data_offset);
  const MatrixRef lines = member.header.fortran_order ? to.transposed() : to;
  constexpr std::size_t entries_at_a_time = std::size_t{1} << 20;
  const std::size_t height = entries_at_a_time / std::max<std::size_t>(lines.cols, 1) + 1;
  bool has_rounded = false;
  for (std::size_t line = 0; line < lines.rows && lines.cols != 0; line += height) {
    const MatrixRef into = lines.part(line, 0, std::min(height, lines.rows - line), lines.cols);
    const std::string_view bytes = stream.next(into.rows * into.cols * size_of(type));
    if (bytes.size() != into.rows * into.cols * size_of(type))
      throw InputError(name(), fmt::format("{} is cut short", printable(array)));
    ConstMatrixRef from(bytes.data(), type, into.rows, into.cols);
    from.big_endian = member.header.dtype.starts_with('>');
    if (const auto loss = find_loss(from, to.type)) {
      const std::string cause =
          fmt::format("{} holds {}, which {} cannot hold", printable(array), loss->value, name_of(to.type));
      if (loss->kind == Loss::Kind::does_not_fit) throw InputError(name(), cause);
      if (!std::exchange(has_rounded, true)) report_rounded_integer(options, name(), cause + " exactly");
    }
    into.by_columns ? convert(from.transposed(), into.transposed()) : convert(from, into);
  }
  // The checksum is compared when the end is reached.
  if (!stream.next(1).empty()) throw InputError(name(), fmt::format("{} is longer than its shape", printable(array)));
}

std::string Archive::read_word(const std::string& array) const {
  const Member& member = members_.at(array);
  Stream stream(*this, member.index);
  stream.next(member.header.data_offset);
  std::string word(stream.next(64));
  std::erase(word, '\0');
  return word;
}

}  // namespace bsp::io::npz
