#include <bsp/io/stored_records.hpp>

#include "io/loader.hpp"

namespace bsp::io {

StoredRecords::StoredRecords(const std::filesystem::path& path) {
  const SharedFile mapped = Loader({}).open(path);
  size_ = mapped->size();
  file_ = open_records(mapped);
  if (!file_) throw InputError(path, "holds a matrix or text, and not records");
}

std::string StoredRecords::key_type() const { return file_->types().key; }
std::string StoredRecords::value_type() const { return file_->types().value; }

void StoredRecords::for_each(const Visit& visit) const {
  const auto reader = file_->read({0, size_}, file_->types());
  while (const auto record = reader->next()) visit(record->key, record->value);
}

}  // namespace bsp::io
