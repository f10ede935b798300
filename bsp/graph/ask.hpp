#pragma once

#include <bsp/peer.hpp>

namespace bsp::graph::detail {

/// A collective that has the peer `owner_of(question)` call `answer(question)` for each question, and returns the
/// answers in order.
template <class Question, class OwnerOf, class Answer>
auto ask(Peer& peer, std::span<const Question> questions, OwnerOf owner_of, Answer answer) {
  using Reply = std::invoke_result_t<Answer&, const Question&>;
  const auto count = static_cast<std::size_t>(peer.count());
  std::vector<int> owners;
  std::vector<std::vector<Question>> outgoing(count);
  for (const Question& question : questions) outgoing[owners.emplace_back(owner_of(question))].push_back(question);
  std::vector<std::vector<Reply>> replies;
  for (const std::vector<Question>& asked : peer.all_to_all(std::move(outgoing)))
    std::ranges::transform(asked, std::back_inserter(replies.emplace_back()), answer);
  replies = peer.all_to_all(std::move(replies));
  std::vector<std::size_t> taken(count);
  std::vector<Reply> answers;
  answers.reserve(owners.size());
  for (const int owner : owners) answers.push_back(std::move(replies[owner][taken[owner]++]));
  return answers;
}

}  // namespace bsp::graph::detail
