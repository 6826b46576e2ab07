/** The Java port of gc/service.c. */
final class Service {
    private static final int SESSION_ITEMS = 8;
    private static final int REPLY_ITEMS = 80;
    private static final int ITEM_BYTES = 128 + 16;

    private Service() {
    }

    private static final class Item {
        final Item next;
        final byte[] text;
        final int tag;

        Item(Item next, byte[] text, int tag) {
            this.next = next;
            this.text = text;
            this.tag = tag;
        }
    }

    private static Item newItems(Job job, int count, int tag) {
        Item list = null;
        for (int i = 0; i < count; i++) {
            list = new Item(list, job.randomText(32, 3, tag + i), tag + i);
        }
        return list;
    }

    private static long read(Item list, long start) {
        long checksum = start;
        for (Item item = list; item != null; item = item.next) {
            checksum = Job.mix(checksum, item.tag + Job.sumEnds(item.text));
        }
        return checksum;
    }

    private static long serve(Job job, Item[] sessions, int request) {
        int index = job.random(sessions.length);
        long checksum = read(sessions[index], 0);
        sessions[index] = newItems(job, SESSION_ITEMS, request);
        return read(newItems(job, REPLY_ITEMS, request), checksum);
    }

    static long run(Job job) {
        Item[] sessions = new Item[job.countItems(SESSION_ITEMS * ITEM_BYTES + 64)];
        for (int i = 0; i < sessions.length; i++) {
            sessions[i] = newItems(job, SESSION_ITEMS, i);
        }
        return Schedule.runRequests(job, request -> serve(job, sessions, request));
    }
}
