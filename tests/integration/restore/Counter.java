import java.util.Map;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.kstream.Materialized;

/** Writes each key's running count. Arguments: servers, application id, state folder, input, output. */
public class Counter {
    public static void main(String[] args) {
        StreamsBuilder builder = new StreamsBuilder();
        builder.<String, String>stream(args[3]).groupByKey().count(Materialized.as("counts"))
            .toStream().mapValues(count -> count.toString()).to(args[4]);
        KafkaStreams streams = new KafkaStreams(builder.build(), new StreamsConfig(Map.of(
            "bootstrap.servers", args[0],
            "application.id", args[1],
            "state.dir", args[2],
            "processing.guarantee", "exactly_once_v2",
            "statestore.cache.max.bytes", 0,
            "session.timeout.ms", 6000,
            "heartbeat.interval.ms", 1000,
            "default.key.serde", Serdes.StringSerde.class,
            "default.value.serde", Serdes.StringSerde.class)));
        Runtime.getRuntime().addShutdownHook(new Thread(streams::close));
        streams.start();
    }
}
