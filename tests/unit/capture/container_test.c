#include "process/container.h"
#include "process/container_names.h"
#include "process/workload.h"
#include "tests/unit/unit.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define OTHER_ID "f123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define UID "5b1c0e3a-7d42-4f0b-9a11-3c6e8f2d4b70"
#define SLICE_UID "5b1c0e3a_7d42_4f0b_9a11_3c6e8f2d4b70"
#define STATIC_UID "9f1d5c0a6b7e4d2c8a3f1e0b5d7c9a24"
#define POD_SLICE "kubepods-burstable.slice/kubepods-burstable-pod" SLICE_UID ".slice"

TEST(cgroups_of_each_engine_give_the_container_and_the_pod)
{
    static const struct {
        const char *cgroups, *id, *pod_uid;
    } cases[] = {
        {"4:memory:/docker/" ID "\n0::/\n", ID, ""},
        {"0::/system.slice/docker-" ID ".scope\n", ID, ""},
        {"0::/docker/" OTHER_ID "/docker/" ID, ID, ""},
        {"0::/machine.slice/libpod-" ID ".scope/container\n", ID, ""},
        {"1:cpu:/libpod_parent/" OTHER_ID "/libpod-" ID "\n", ID, ""},
        {"0::/machine.slice/libpod-conmon-" ID ".scope\n", "", ""},
        {"3:cpu,cpuacct:/kubepods/besteffort/pod" UID "/" ID "\n", ID, UID},
        {"0::/kubepods/burstable/pod" STATIC_UID "/" ID "\n", ID, STATIC_UID},
        {"0::/kubepods.slice/" POD_SLICE "/cri-containerd-" ID ".scope\n", ID, SLICE_UID},
        {"0::/../../" POD_SLICE "/crio-" ID ".scope/container\n", ID, SLICE_UID},
        {"0::/kubepods.slice/" POD_SLICE "/crio-conmon-" ID ".scope\n", "", SLICE_UID},
        {"2:pids:/system.slice/containerd.service/kubepods-pod" SLICE_UID
         ".slice:cri-containerd:" ID "\n",
         ID, SLICE_UID},
        {"0::/../cri-containerd-" ID ".scope\n", ID, ""},
        {"0::/" ID "0\n", "", ""},
        {"0::/system.slice/podcast.service\n", "", ""},
        {"", "", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_span(container_id_of(span_from(cases[i].cgroups)), cases[i].id);
        assert_span(pod_uid_of(span_from(cases[i].cgroups)), cases[i].pod_uid);
    }
}

TEST(mounts_give_the_pod_the_name_and_the_storage)
{
    struct container_mounts mounts = container_mounts_read(BYTES(
        "9 8 0:5 / / rw - overlay overlay rw,lowerdir=/a:/b,upperdir=/data/store/overlay/c/diff,x\n"
        "10 9 8:1 /var/lib/kubelet/pods/" UID "/etc-hosts /etc/hosts rw - ext4 /dev/a rw\n"
        "11 9 8:1 /pods/" UID "/containers/web-1/0a1b /dev/termination-log rw - ext4 /dev/a rw\n"
        "12 9 8:1 /pods/" STATIC_UID "/containers/other/0a1b /mnt rw - ext4 /dev/a rw\n"));
    assert_span(mounts.pod_uid, UID);
    assert_span(mounts.name, "web-1");
    assert_span(mounts.storage, "/data/store");
    mounts = container_mounts_read(BYTES("9 8 8:1 / / rw - ext4 /dev/a rw\n"));
    assert_int_equal(mounts.pod_uid.size + mounts.name.size + mounts.storage.size, 0);
}

static void assert_names(struct labels *labels, const char *space, const char *pod,
                         const char *container)
{
    assert_string_equal(labels_get(labels, "namespace"), space);
    assert_string_equal(labels_get(labels, "pod"), pod);
    assert_string_equal(labels_get(labels, "container"), container);
    labels_free(labels);
}

TEST(the_kubelets_logs_give_names)
{
    struct labels labels = {0};
    assert_false(container_names_from_log(BYTES("a_b_c-" OTHER_ID ".log"), ID, &labels));
    assert_true(container_names_from_log(BYTES("shop-7d_prod_web-1-" ID ".log"), ID, &labels));
    assert_names(&labels, "prod", "shop-7d", "web-1");
    assert_false(container_names_from_pod_log(BYTES("."), "", &labels));
    assert_false(container_names_from_pod_log(BYTES("a_b_" STATIC_UID), UID, &labels));
    assert_true(container_names_from_pod_log(BYTES("prod_shop-7d_" UID), UID, &labels));
    assert_names(&labels, "prod", "shop-7d", "");
}

TEST(the_storage_of_podman_and_crio_gives_names)
{
    struct span json = BYTES("[{\"id\":\"" OTHER_ID "\",\"names\":[\"my_shop\",\"alias\"]},7,"
                             "{\"id\":\"" ID "\",\"names\":[\"k8s_web_shop_prod_" UID "_0\"]}]");
    struct labels labels = {0};
    assert_true(container_names_from_storage(json, OTHER_ID, &labels));
    assert_true(container_matches(OTHER_ID, &labels, "my_shop"));
    assert_true(container_matches(OTHER_ID, &labels, "f123"));
    assert_false(container_matches(OTHER_ID, &labels, "f12"));
    assert_false(container_matches(OTHER_ID, &labels, "my_"));
    assert_names(&labels, "", "", "my_shop");
    assert_true(labels_set(&labels, BYTES("pod_uid"), BYTES(UID)));
    assert_true(container_names_from_storage(json, ID, &labels));
    assert_names(&labels, "prod", "shop", "web");
    assert_false(container_names_from_storage(span_head(json, json.size - 1), ID, &labels));
}

TEST(the_end_of_dockers_config_gives_the_name)
{
    struct span end =
        BYTES("},\"LogPath\":\"/a.log\",\"Name\":\"/my_shop\",\"Driver\":\"overlay2\","
              "\"MountPoints\":{\"/data\":{\"Name\":\"volume\"}}}");
    struct labels labels = {0};
    assert_false(container_config_end_is_whole(span_after(end, 3)));
    assert_false(container_names_from_config_end(span_after(end, 3), &labels));
    assert_false(container_names_from_config_end(span_head(end, 33), &labels));
    assert_true(container_config_end_is_whole(end));
    assert_true(container_names_from_config_end(end, &labels));
    assert_names(&labels, "", "", "my_shop");
}

#define LONG_NAME "a-service-with-a-name-that-has-fifty-one-characters"

TEST(a_pods_name_gives_its_workload)
{
    static const char *const cases[][2] = {
        {"shop-7d4b9c86f5-x2k9q", "shop"},
        {"shop-api-v2-5c9fd8b4-24567", "shop-api-v2"},
        {"agent-x2k9q", "agent"},
        {"agent-2-x2k9q", "agent-2"},
        {"coffee-decaf5-x2k9q", "coffee-decaf5"},
        {"db-0", "db"},
        {"db-v2-12", "db-v2"},
        {"report-29970310-x2k9q", "report"},
        {LONG_NAME "-7d4b9cx2k9q", LONG_NAME},
        {LONG_NAME "-and-mox2k9q", LONG_NAME "-and-mo"},
        {"shop", "shop"},
        {"my-store", "my-store"},
        {"-x2k9q", "-x2k9q"},
        {"", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_span(workload_of(span_from(cases[i][0])), cases[i][1]);
}
