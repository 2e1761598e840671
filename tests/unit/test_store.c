#include "check.h"

#include "base/digest.h"
#include "base/files.h"
#include "store/bucket.h"
#include "store/pack.h"
#include "store/s3_xml.h"
#include "store/sigv4.h"

/* The GET Object example of Amazon's "Signature Calculations for the Authorization Header". */
TEST(signs_as_amazon_does) {
    Credentials credentials = {"AKIAIOSFODNN7EXAMPLE", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"};
    g_autofree char *empty = sha256_hex("", 0);
    g_auto(GStrv) headers = sigv4_sign(
        &credentials, &(SigningInput){"s3", "us-east-1", "GET", "https://examplebucket.s3.amazonaws.com/test.txt", "",
                                      WORDS("range:bytes=0-9"), empty, timestamp_parse("2013-05-24T00:00:00Z")});
    assert_contains(headers[g_strv_length(headers) - 1],
                    "Signature=f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41");
}

TEST(replies_become_objects) {
    const char *text = "  <?xml "
                       "version='1.0'?><R><Contents><Key>a&amp;b</Key></Contents><Contents><Key>c</Key></"
                       "Contents><IsTruncated>true</IsTruncated></R>";
    g_autoptr(json_t) reply = s3_xml_parse(text, strlen(text));
    assert_json(reply, "{'': R, Contents: [{Key: a&b}, {Key: c}], IsTruncated: 'true'}");
    assert_null(s3_xml_parse("<a><b><c/>", 10));
}

static ErrorCode kind_of(long status, const char *reply) {
    g_autoptr(json_t) parsed = value_of(reply);
    g_autoptr(GError) error = NULL;
    s3_explain(status, parsed, "b", true, &error);
    return (ErrorCode)error->code;
}

TEST(only_passing_faults_are_tried_again) {
    assert_int_equal(kind_of(503, "{Code: SlowDown}"), ERROR_TRANSIENT);
    assert_int_equal(kind_of(200, "{Code: InternalError}"), ERROR_TRANSIENT);
    assert_int_equal(kind_of(403, "{Code: AccessDenied}"), ERROR_FAILED);
    assert_int_equal(kind_of(404, "{Code: NoSuchKey}"), ERROR_NOT_FOUND);
    assert_int_equal(kind_of(404, "{Code: NoSuchBucket}"), ERROR_FAILED);
}

TEST(the_largest_object_fits_ten_thousand_parts) {
    Parts parts = parts_of((int64_t)5 << 40);
    assert_true(parts.count <= 10000 && parts.count * parts.size >= parts.file_size);
}

TEST(parts_checksums_add_up_to_the_files) {
    assert_int_equal(crc32c_add(0, "123456789", 9), 0xE3069283);
    uint32_t crcs[] = {crc32c_add(0, "1234", 4), crc32c_add(0, "5678", 4), crc32c_add(0, "9", 1)};
    assert_int_equal(crc32c_of_whole(&(Parts){9, 4, 3}, crcs), 0xE3069283);
    assert_string_equal(crc32c_text(0xE3069283).text, "4waSgw==");
}

TEST(buckets_are_addressed_by_host_where_certificates_allow) {
    assert_text(bucket_url(NULL, "eu-west-1", "data", NULL), "https://data.s3.eu-west-1.amazonaws.com");
    assert_text(bucket_url(NULL, "cn-north-1", "my.data", NULL), "https://s3.cn-north-1.amazonaws.com.cn/my.data");
    assert_text(bucket_url("http://minio:9000/", "r", "data", NULL), "http://minio:9000/data");
    assert_text(bucket_url("https://s3.example", "r", "data", "virtual"), "https://data.s3.example");
}

TEST(packed_code_cannot_leave_its_folder) {
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL), *inner = g_build_filename(folder, "inner", NULL),
                    *file = g_build_filename(folder, "file", NULL);
    assert_true(folder_create(inner, NULL) && file_write(file, "x", 1, 0666, NULL));
    g_autoptr(GBytes) pack = pack_create(inner, WORDS("../file"), NULL);
    assert_true(file_write(file, g_bytes_get_data(pack, NULL), g_bytes_get_size(pack), 0666, NULL));
    g_autoptr(GError) error = NULL;
    assert_false(pack_extract(file, inner, &error));
    assert_contains(error->message, "leaves its folder");
    assert_true(folder_remove(folder, NULL));
}

RUN(CASE(signs_as_amazon_does), CASE(replies_become_objects), CASE(only_passing_faults_are_tried_again),
    CASE(the_largest_object_fits_ten_thousand_parts), CASE(parts_checksums_add_up_to_the_files),
    CASE(buckets_are_addressed_by_host_where_certificates_allow), CASE(packed_code_cannot_leave_its_folder))
