// Authenticated encryption of data frames, by OpenSSL's AES-128-OCB (RFC 7253).
//
// Each link and direction has its own key, derived by HKDF-SHA-256 (RFC 5869) from a secret of the attempt. The nonce
// is the number of frames before this one, which both ends count and nobody sends. A frame that is altered, replayed,
// out of order or moved to another link therefore fails its check.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

struct evp_cipher_ctx_st;

namespace bsp::transport {

/// Returns random bytes from which the keys of one attempt's links are derived.
std::vector<std::byte> new_link_secret();

/// One end of one direction of a link. It is for sealing or for opening, and not for both.
class Seal {
 public:
  enum class Use : std::uint8_t { opening, sealing };
  using Tag = std::array<std::byte, 16>;

  /// Throws std::runtime_error if the secret is too short, or if OpenSSL lacks the cipher.
  Seal(std::span<const std::byte> secret, int from, int to, Use use);

  /// Encrypts `payload` into as many bytes at `sealed`. The tag vouches for them and for `header`.
  Tag seal(std::span<const std::byte> header, std::span<const std::byte> payload, std::byte* sealed);
  /// Decrypts `sealed` into as many bytes at `payload`, which may be the same memory. Returns false unless this is the
  /// next frame that the other end sealed, and then those bytes must not be used.
  [[nodiscard]] bool open(std::span<const std::byte> header, std::span<const std::byte> sealed, Tag tag,
                          std::byte* payload);

 private:
  /// Starts the next frame, and passes it through the cipher. Returns where the last bytes of the output belong.
  unsigned char* process(std::span<const std::byte> header, std::span<const std::byte> in, std::byte* out);

  std::unique_ptr<evp_cipher_ctx_st, void (*)(evp_cipher_ctx_st*)> cipher_;
  std::uint64_t frames_ = 0;
};

}  // namespace bsp::transport
