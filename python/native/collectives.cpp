// Groups and their collectives. Python names a group by its place in the session's list.
#include "memory.hpp"
#include "session.hpp"

namespace python {
namespace {

using Parts = Session::Parts;

/// A value to be folded. The runtime sees only one type of fold, so the values say whether the members agree on it.
struct Term {
  std::string fold;
  Parcel value;

  auto fields() { return std::tie(fold, value); }
};

struct TermFold {
  Term operator()(Term left, const Term& right) const {
    if (left.fold != right.fold)
      throw bsp::MisuseError(fmt::format("one member folds with {} and another with {}", left.fold, right.fold));
    left.value = Session::current().call_back(
        [&](Parts& parts) { return pack(parts.peer, function(unpack(left.value), unpack(right.value))); });
    return left;
  }

  nb::handle function;
};

nb::object unpacked(const Parcel& parcel) { return unpack(parcel); }
nb::object unpacked(const Term& term) { return unpack(term.value); }

template <class T>
nb::object unpacked(const std::optional<T>& value) {
  return value ? unpacked(*value) : nb::none();
}

template <class T>
nb::object unpacked(const std::vector<T>& values) {
  nb::list all;
  for (const T& value : values) all.append(unpacked(value));
  return all;
}

std::vector<Parcel> pack_each(bsp::Peer& peer, const nb::list& values) {
  std::vector<Parcel> parcels;
  parcels.reserve(values.size());
  for (const nb::handle value : values) parcels.push_back(pack(peer, value));
  return parcels;
}

/// Returns the result of `call(group, prepare(peer))`, in which only `call` runs without the GIL.
nb::object take_part(Session& self, std::size_t group, const auto& prepare, const auto& call) {
  return self.use([&](Parts& parts) {
    auto given = prepare(parts.peer);
    return unpacked(without_gil([&] { return call(parts.groups.at(group), std::move(given)); }));
  });
}

/// Binds a collective of one value and a root, which some of them ignore.
void bind_move(nb::class_<Session>& session, const char* name, auto call) {
  session.def(
      name,
      [call](Session& self, std::size_t group, nb::handle value, int root) {
        return take_part(
            self, group, [&](bsp::Peer& peer) { return pack(peer, value); },
            [&](bsp::Group& members, const Parcel& parcel) { return call(members, parcel, root); });
      },
      nb::arg(), nb::arg().none(), nb::arg());
}

/// Binds a collective of a value for each member.
void bind_deal(nb::class_<Session>& session, const char* name, auto call) {
  session.def(name, [call](Session& self, std::size_t group, const nb::list& values, int root) {
    return take_part(
        self, group, [&](bsp::Peer& peer) { return pack_each(peer, values); },
        [&](bsp::Group& members, std::vector<Parcel>&& parcels) { return call(members, std::move(parcels), root); });
  });
}

/// Binds a collective that folds whole values.
void bind_fold(nb::class_<Session>& session, const char* name, auto call) {
  session.def(
      name,
      [call](Session& self, std::size_t group, nb::handle value, const std::string& fold_name, nb::handle fold,
             int root) {
        return take_part(
            self, group, [&](bsp::Peer& peer) { return Term{fold_name, pack(peer, value)}; },
            [&](bsp::Group& members, const Term& term) { return call(members, term, TermFold{fold}, root); });
      },
      nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg());
}

nb::object reduce_scatter(Session& self, std::size_t group, const nb::list& values, const std::string& fold_name,
                          nb::handle fold) {
  const auto prepare = [&](bsp::Peer& peer) {
    std::vector<Term> terms;
    terms.reserve(values.size());
    for (const nb::handle value : values) terms.push_back({fold_name, pack(peer, value)});
    return terms;
  };
  return take_part(self, group, prepare, [&](bsp::Group& members, const std::vector<Term>& terms) {
    return members.reduce_scatter(terms, TermFold{fold});
  });
}

template <class T>
void fold_entries_of(bsp::Group& members, std::string_view fold, const BorrowedBytes& values,
                     const BorrowedBytes& totals) {
  // Signed integers wrap around in NumPy, which only unsigned ones may do here.
  using Summed = std::conditional_t<std::is_integral_v<T>, std::make_unsigned<T>, std::type_identity<T>>::type;
  if (fold == "sum") return members.all_reduce(values.as<const Summed>(), totals.as<Summed>(), bsp::Sum{});
  if (fold == "min") return members.all_reduce(values.as<const T>(), totals.as<T>(), bsp::Min{});
  members.all_reduce(values.as<const T>(), totals.as<T>(), bsp::Max{});
}

/// Folds arrays of one of the types that have arithmetic, with the members sharing the work.
void all_reduce_entries(Session& self, std::size_t group, nb::handle values, nb::handle totals, std::string_view type,
                        std::string_view fold) {
  const BorrowedBytes given(values);
  const BorrowedBytes result(totals, PyBUF_WRITABLE);
  self.use([&](Parts& parts) {
    const nb::gil_scoped_release released;
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): value() checks
    bsp::with_element_type(bsp::element_type_named(type).value(), [&]<class T>(T) {
      if constexpr (std::is_arithmetic_v<T>) {
        fold_entries_of<T>(parts.groups.at(group), fold, given, result);
      } else {
        throw std::invalid_argument("half-precision numbers have no arithmetic");
      }
    });
  });
}

nb::tuple describe_group(const bsp::Group& group) {
  nb::list peers;
  for (int member = 0; member < group.count(); ++member) peers.append(group.peer(member));
  return nb::make_tuple(group.index(), peers, group.name());
}

}  // namespace

void bind_collectives(nb::class_<Session>& session) {
  using bsp::Group;
  using Parcels = std::vector<Parcel>;
  bind_move(session, "broadcast", [](Group& all, const Parcel& value, int root) { return all.broadcast(root, value); });
  bind_move(session, "gather", [](Group& all, const Parcel& value, int root) { return all.gather(root, value); });
  bind_move(session, "all_gather", [](Group& all, const Parcel& value, int) { return all.all_gather(value); });
  bind_deal(session, "scatter", [](Group& all, const Parcels& values, int root) { return all.scatter(root, values); });
  bind_deal(session, "all_to_all", [](Group& all, Parcels values, int) { return all.all_to_all(std::move(values)); });
  bind_fold(session, "reduce",
            [](Group& all, const Term& term, TermFold fold, int root) { return all.reduce(root, term, fold); });
  bind_fold(session, "all_reduce",
            [](Group& all, const Term& term, TermFold fold, int) { return all.all_reduce(term, fold); });
  bind_fold(session, "scan", [](Group& all, const Term& term, TermFold fold, int) { return all.scan(term, fold); });
  bind_fold(session, "exclusive_scan",
            [](Group& all, const Term& term, TermFold fold, int) { return all.exclusive_scan(term, fold); });
  session.def("reduce_scatter", reduce_scatter)
      .def("all_reduce_entries", all_reduce_entries)
      .def("barrier",
           [](Session& self, std::size_t group) {
             self.use([&](Parts& parts) { without_gil([&] { parts.groups.at(group).barrier(); }); });
           })
      .def("describe_group",
           [](Session& self, std::size_t group) {
             return self.use([&](Parts& parts) { return describe_group(parts.groups.at(group)); });
           })
      .def("split", [](Session& self, std::size_t group, int colour, int key, std::string_view label) {
        return self.use([&](Parts& parts) {
          parts.groups.push_back(without_gil([&] { return parts.groups.at(group).split(colour, key, label); }));
          return parts.groups.size() - 1;
        });
      });
}

}  // namespace python
