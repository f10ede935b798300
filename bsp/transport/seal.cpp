#include "bsp/transport/seal.hpp"

#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/kdf.h>
#include <sys/random.h>

#include <cstring>
#include <stdexcept>

#include "io/file.hpp"

namespace bsp::transport {

namespace {

constexpr std::size_t secret_bytes = 32;
using Key = std::array<unsigned char, 16>;
using Nonce = std::array<unsigned char, 12>;

void require_success(int result) {
  if (result > 0) return;
  const char* const reason = ::ERR_reason_error_string(::ERR_get_error());
  throw std::runtime_error(
      fmt::format("OpenSSL cannot encrypt the job's frames with AES-128-OCB: {}", reason == nullptr ? "?" : reason));
}

const unsigned char* octets(std::span<const std::byte> bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

int length_of(std::span<const std::byte> bytes) { return static_cast<int>(bytes.size()); }

Key derive_key(std::span<const std::byte> secret, int from, int to) {
  if (secret.size() != secret_bytes) throw std::runtime_error("the job has no secret for its links");
  const std::string purpose = fmt::format("bsp frames from {} to {}", from, to);
  const auto info = io::bytes_of(purpose);
  const std::unique_ptr<EVP_PKEY_CTX, void (*)(EVP_PKEY_CTX*)> hkdf(::EVP_PKEY_CTX_new_id(EVP_PKEY_HKDF, nullptr),
                                                                    ::EVP_PKEY_CTX_free);
  require_success(::EVP_PKEY_derive_init(hkdf.get()));
  require_success(::EVP_PKEY_CTX_set_hkdf_md(hkdf.get(), ::EVP_sha256()));
  require_success(::EVP_PKEY_CTX_set1_hkdf_key(hkdf.get(), octets(secret), length_of(secret)));
  require_success(::EVP_PKEY_CTX_add1_hkdf_info(hkdf.get(), octets(info), length_of(info)));
  Key key{};
  std::size_t size = key.size();
  require_success(::EVP_PKEY_derive(hkdf.get(), key.data(), &size));
  return key;
}

}  // namespace

std::vector<std::byte> new_link_secret() {
  std::vector<std::byte> secret(secret_bytes);
  if (::getentropy(secret.data(), secret.size()) != 0) io::throw_errno("cannot make a secret for the job's links");
  return secret;
}

Seal::Seal(std::span<const std::byte> secret, int from, int to, Use use)
    : cipher_(::EVP_CIPHER_CTX_new(), ::EVP_CIPHER_CTX_free) {
  if (!cipher_) throw std::bad_alloc();
  const Key key = derive_key(secret, from, to);
  require_success(
      ::EVP_CipherInit_ex(cipher_.get(), ::EVP_aes_128_ocb(), nullptr, key.data(), nullptr, use == Use::sealing));
}

unsigned char* Seal::process(std::span<const std::byte> header, std::span<const std::byte> in, std::byte* out) {
  Nonce nonce{};
  for (std::size_t byte = 0; byte < sizeof frames_; ++byte)
    nonce[nonce.size() - 1 - byte] = static_cast<unsigned char>(frames_ >> (8 * byte));
  ++frames_;
  require_success(::EVP_CipherInit_ex(cipher_.get(), nullptr, nullptr, nullptr, nonce.data(), -1));
  int written = 0;
  require_success(::EVP_CipherUpdate(cipher_.get(), nullptr, &written, octets(header), length_of(header)));
  auto* const output = reinterpret_cast<unsigned char*>(out);
  require_success(::EVP_CipherUpdate(cipher_.get(), output, &written, octets(in), length_of(in)));
  return output + written;
}

Seal::Tag Seal::seal(std::span<const std::byte> header, std::span<const std::byte> payload, std::byte* sealed) {
  int written = 0;
  require_success(::EVP_CipherFinal_ex(cipher_.get(), process(header, payload, sealed), &written));
  Tag tag{};
  require_success(::EVP_CIPHER_CTX_ctrl(cipher_.get(), EVP_CTRL_AEAD_GET_TAG, length_of(tag), tag.data()));
  return tag;
}

bool Seal::open(std::span<const std::byte> header, std::span<const std::byte> sealed, Tag tag, std::byte* payload) {
  unsigned char* const rest = process(header, sealed, payload);
  require_success(::EVP_CIPHER_CTX_ctrl(cipher_.get(), EVP_CTRL_AEAD_SET_TAG, length_of(tag), tag.data()));
  int written = 0;
  return ::EVP_CipherFinal_ex(cipher_.get(), rest, &written) > 0;
}

}  // namespace bsp::transport
