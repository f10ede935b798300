// The longer templates of bsp::Peer.
#pragma once

#include <bsp/peer.hpp>  // NOLINT(misc-header-include-cycle)

namespace bsp {

template <class T, class Less>
std::vector<Message<T>> Peer::messages(const SortedChannel<T, Less>& channel) const {
  const Messages<T> arrived(mail(channel.tag()));
  std::vector<Message<T>> sorted;
  sorted.reserve(arrived.size());
  for (const Message<T>& message : arrived) sorted.push_back(message);
  std::stable_sort(sorted.begin(), sorted.end(), [](const Message<T>& left, const Message<T>& right) {
    return detail::Order<T, Less>{}(left.value, right.value);
  });
  return sorted;
}

template <class T, class Less>
MessageStream<Message<T>> Peer::stream(const SortedChannel<T, Less>& channel) {
  const auto sort = std::make_shared<detail::ExternalSort<T, int, Less>>(workspace());
  take_mail(channel.tag(), [&](std::shared_ptr<const detail::Mail> batch) {
    for (const auto& [from, value] : Messages<T>(std::move(batch))) sort->add({value, from});
  });
  return MessageStream<Message<T>>([sort, message = Message<T>{}]() mutable -> const Message<T>* {
    auto* const item = sort->next();
    if (item == nullptr) return nullptr;
    std::swap(message.value, item->first);  // The sort can reuse the memory of the last value.
    message.from = item->second;
    return &message;
  });
}

template <class T, class Fold>
std::optional<T> Peer::messages(const CombinedChannel<T, Fold>& channel) const {
  std::optional<T> total;
  for (const Message<T>& message : Messages<T>(mail(channel.tag()))) fold_into<T, Fold>(total, message.value);
  return total;
}

template <class Key, class T, class Fold>
std::vector<std::pair<Key, T>> Peer::messages(const KeyedChannel<Key, T, Fold>& channel) const {
  detail::FoldTable<Key, T, Fold> table;
  for (const auto& [from, entry] : Messages<std::pair<Key, T>>(mail(channel.tag()))) {
    table.add(entry.first, entry.second);
  }
  return table.take();
}

template <class Key, class T, class Fold>
MessageStream<std::pair<Key, T>> Peer::stream(const KeyedChannel<Key, T, Fold>& channel) {
  const auto fold = std::make_shared<detail::SpillingFold<Key, T, Fold>>(workspace(), 1);
  take_mail(channel.tag(), [&](std::shared_ptr<const detail::Mail> batch) {
    for (const auto& [from, entry] : Messages<std::pair<Key, T>>(std::move(batch)))
      fold->add(0, entry.first, entry.second);
  });
  return MessageStream<std::pair<Key, T>>([fold] {
    const auto folded = fold->next();
    return folded ? folded->entry : nullptr;
  });
}

template <class T>
Buffer<T> Peer::allocate(std::size_t size) {
  return detail::buffer_of<T>(allocate_bytes(size, sizeof(T)));
}

template <class Key, class T>
bool Peer::read_next(const Input<Key, T>& input, Key& key, T& value) {
  const detail::RawRecord* record = next_record(input.tag());
  if (record == nullptr) return false;
  try {
    if (record->line) {
      detail::parse_record(*record->line, record->separator, key, value);
    } else {
      key = detail::unpack<Key>(record->key);
      value = detail::unpack<T>(record->value);
    }
  } catch (const detail::TextError& error) {
    reject_record(input.tag(), error.what());
  } catch (const Reader::DecodeError& error) {
    reject_record(input.tag(), error.what());
  }
  return true;
}

template <class Key, class T, class Partitioner>
void Peer::partition(const Input<Key, T>& input, const Partitioner& partitioner) {
  Key key{};
  T value{};
  partition_input(input.tag(), [&](Writer& key_bytes, Writer& value_bytes) -> std::optional<int> {
    if (!read_next(input, key, value)) return std::nullopt;
    key_bytes.write(key);
    value_bytes.write(value);
    return owner(key, partitioner);
  });
}

template <class Key, class T>
void Peer::write(const Output<Key, T>& output, Given<Key> key, Given<T> value) {
  record_.clear();
  record_.write(key);
  const std::size_t key_bytes = record_.bytes().size();
  record_.write(value);
  write_record(output.tag(), detail::key_less<Key>, key_bytes);
}

}  // namespace bsp
