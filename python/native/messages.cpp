// Channels. Python gives each key as bytes that sort and compare as the keys themselves do.
#include "session.hpp"

namespace python {
namespace {

using Parts = Session::Parts;

/// A value of a keyed channel. The runtime makes its folds from nothing, so the value says which fold is its own.
struct KeyedValue {
  std::uint64_t channel = 0;
  Parcel key;
  Parcel value;

  auto fields() { return std::tie(channel, key, value); }
};

struct ChannelFold {
  KeyedValue operator()(KeyedValue left, const KeyedValue& right) const {
    left.value = Session::current().call_back([&](Parts& parts) {
      return pack(parts.peer, parts.folds.at(left.channel)(unpack(left.value), unpack(right.value)));
    });
    return left;
  }
};

using PlainChannel = bsp::Channel<Parcel>;
using SortedChannel = bsp::SortedChannel<std::pair<std::string, Parcel>, bsp::ByKey>;
using KeyedChannel = bsp::KeyedChannel<std::string, KeyedValue, ChannelFold>;

nb::tuple to_python(const bsp::Message<Parcel>& message) { return nb::make_tuple(message.from, unpack(message.value)); }

nb::tuple to_python(const bsp::Message<std::pair<std::string, Parcel>>& message) {
  return nb::make_tuple(message.from, unpack(message.value.second));
}

nb::tuple to_python(const std::pair<std::string, KeyedValue>& entry) {
  return nb::make_tuple(unpack(entry.second.key), unpack(entry.second.value));
}

nb::list list_of(const auto& messages) {
  nb::list all;
  for (const auto& message : messages) all.append(to_python(message));
  return all;
}

/// Returns a function that gives the stream's next item, or None after the last.
template <class Item>
nb::object function_over(Session& session, bsp::MessageStream<Item> items) {
  struct Walk {
    bsp::MessageStream<Item> items;
    std::optional<typename bsp::MessageStream<Item>::Iterator> place;
  };
  const auto walk = std::make_shared<Walk>(Walk{std::move(items)});
  return nb::cpp_function([walk, &session, owner = nb::find(session)] {
    return session.use([&](Parts& /*parts*/) -> nb::object {
      auto& place = walk->place ? ++*walk->place : walk->place.emplace(walk->items.begin());
      return place == std::default_sentinel ? nb::none() : nb::object(to_python(*place));
    });
  });
}

KeyedChannel keyed_channel(Parts& parts, std::string_view name, const nb::callable& fold) {
  const KeyedChannel channel(name);
  parts.folds[channel.id()] = fold;
  return channel;
}

void send(Session& self, int to, nb::handle value, std::string_view name) {
  self.use([&](Parts& parts) {
    const Parcel parcel = pack(parts.peer, value);
    without_gil([&] { parts.peer.send(to, PlainChannel(name), parcel); });
  });
}

void send_sorted(Session& self, int to, nb::handle value, std::string_view name, const nb::bytes& order) {
  self.use([&](Parts& parts) {
    const std::pair message(std::string(view_of(order)), pack(parts.peer, value));
    without_gil([&] { parts.peer.send(to, SortedChannel(name), message); });
  });
}

void send_keyed(Session& self, int to, nb::handle key, nb::handle value, std::string_view name,
                const nb::bytes& identity, const nb::callable& fold) {
  self.use([&](Parts& parts) {
    const KeyedChannel channel = keyed_channel(parts, name, fold);
    parts.peer.send(to, channel, std::string(view_of(identity)),
                    {channel.id(), pack(parts.peer, key), pack(parts.peer, value)});
  });
}

}  // namespace

void bind_messages(nb::class_<Session>& session) {
  const nb::arg any;
  const auto object = nb::arg().none();
  session.def("send", send, any, object, any)
      .def("send_sorted", send_sorted, any, object, any, any)
      .def("send_keyed", send_keyed, any, object, object, any, any, any)
      .def("sync", [](Session& self) { self.use([](Parts& parts) { without_gil([&] { parts.peer.sync(); }); }); })
      .def("message_count",
           [](Session& self) { return self.use([](Parts& parts) { return parts.peer.message_count(); }); })
      .def_static("owner",
                  [](const nb::bytes& identity, int count) { return bsp::HashPartitioner{}(view_of(identity), count); })
      .def("messages",
           [](Session& self, std::string_view name) {
             return self.use([&](Parts& parts) { return list_of(parts.peer.messages(PlainChannel(name))); });
           })
      .def("sorted_messages",
           [](Session& self, std::string_view name, bool as_stream) {
             return self.use([&](Parts& parts) -> nb::object {
               const SortedChannel channel(name);
               return as_stream ? function_over(self, parts.peer.stream(channel))
                                : list_of(parts.peer.messages(channel));
             });
           })
      .def("keyed_messages", [](Session& self, std::string_view name, const nb::callable& fold, bool as_stream) {
        return self.use([&](Parts& parts) -> nb::object {
          const KeyedChannel channel = keyed_channel(parts, name, fold);
          return as_stream ? function_over(self, parts.peer.stream(channel)) : list_of(parts.peer.messages(channel));
        });
      });
}

}  // namespace python
